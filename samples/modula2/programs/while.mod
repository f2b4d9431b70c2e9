(* The sum of 1 to 10. *)
MODULE While;
VAR n, ExitCode: INTEGER;
BEGIN
  n := 1;
  WHILE n <= 10 DO
    ExitCode := ExitCode + n;
    n := n + 1
  END;
  WHILE n < 0 DO ExitCode := 0 END
END While.
