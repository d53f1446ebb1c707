"""Reference cases: practice, qualification, and the quiet checks by gold items and repeats."""
