MODULE Array;
VAR squares: ARRAY [1..10] OF INTEGER;
BEGIN
  squares[3] := 9
END Array.
