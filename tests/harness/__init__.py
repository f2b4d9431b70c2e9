"""What the test scripts share: running qbecc, and the format and runner of the IL file tests."""
