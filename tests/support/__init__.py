"""What the Python tests share: the program under test and its peers."""
