"""What every feature shares: checked input, passes over it, results and files."""
