"""Write lowered networks for other tools."""
