(* The whole part of the square root of 1000, by Newton's method. *)
MODULE Real;
VAR
  n, ExitCode: INTEGER;
  square: REAL;
  root: LONGREAL;
BEGIN
  n := 1000;
  square := n;
  root := 1;
  REPEAT
    root := (root + square / root) * 0.5
  UNTIL -(square - root * root) < 1.0E-9;
  IF FLOAT(TRUNC(root)) <= root THEN ExitCode := TRUNC(root) END
END Real.
