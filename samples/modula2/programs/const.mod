(* Constants of every kind of literal. *)
MODULE Const;
CONST
  Ten = 0AH;
  Eight = 10B;
  Debt = -3;
  Half = -0.5;
  Letter = 'A';
  Enabled = TRUE;
VAR ExitCode: INTEGER;
BEGIN
  IF Enabled AND (Letter = 101C) AND (-Half = 5.0E-1) THEN
    ExitCode := Ten + Eight + Debt
  END
END Const.
