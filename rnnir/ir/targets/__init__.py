"""What an output can tend to. Each file here is one kind of `Target`, and is found by itself."""
