(* Lists, ranges and ELSE. *)
MODULE Case;
VAR n, ExitCode: INTEGER;
BEGIN
  FOR n := -3 TO 9 DO
    CASE n OF
      -2..0:      ExitCode := ExitCode + 1     (* three times *)
    | 1, 3, 5..6: ExitCode := ExitCode + 10    (* four times *)
    | 2, 4:
    | 8:          ExitCode := ExitCode + 45
    ELSE          ExitCode := ExitCode + 5     (* for -3, 7 and 9 *)
    END
  END
END Case.
