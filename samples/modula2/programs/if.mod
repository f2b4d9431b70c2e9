(* Only the first branch that holds is taken. *)
MODULE If;
VAR mark, ExitCode: SHORTINT;
BEGIN
  mark := 65;
  IF mark >= 80 THEN
    ExitCode := 30
  ELSIF mark >= 60 THEN
    IF mark MOD 2 = 0 THEN ExitCode := 25 ELSE ExitCode := 20 END
  ELSIF mark >= 40 THEN
    ExitCode := 10
  ELSE
    ExitCode := 1
  END
END If.
