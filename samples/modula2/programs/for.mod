(* Up, down, not at all, and to the very end of a type. *)
MODULE For;
VAR
  n, limit, ExitCode: INTEGER;
  count: CARDINAL;
BEGIN
  limit := 10;
  FOR n := 1 TO limit DO
    ExitCode := ExitCode + n;                                             (* 55 *)
    limit := 0
  END;
  FOR n := 10 TO 0 BY -3 DO ExitCode := ExitCode + n END;                 (* + 10 + 7 + 4 + 1 *)
  FOR n := 1 TO 0 DO ExitCode := 0 END;
  FOR count := 4 TO 0 BY -1 DO ExitCode := ExitCode + 1 END;              (* + 5 *)
  FOR n := 7FFFFFFBH TO 7FFFFFFFH BY 2 DO ExitCode := ExitCode + 1 END    (* + 3 *)
END For.
