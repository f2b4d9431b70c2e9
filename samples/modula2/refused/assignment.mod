MODULE Assignment;
VAR whole: INTEGER;
BEGIN
  whole := 2.5
END Assignment.
