(* The least prime above 5. EXIT leaves the innermost LOOP, even from within a WHILE. *)
MODULE Loop;
VAR divisor, ExitCode: CARDINAL;
BEGIN
  ExitCode := 5;
  LOOP
    ExitCode := ExitCode + 1;
    divisor := 2;
    LOOP
      IF ExitCode MOD divisor = 0 THEN EXIT END;
      divisor := divisor + 1
    END;
    WHILE divisor = ExitCode DO
      EXIT;
      ExitCode := ExitCode + 100
    END
  END
END Loop.
