"""The deep narrow stacks of Song, Hwang, Lee and Kang."""
