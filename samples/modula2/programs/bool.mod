(* Comparisons, and operators that stop as soon as they know the answer. *)
MODULE Bool;
VAR
  zero, minus: INTEGER;
  large: CARDINAL;
  yes, no: BOOLEAN;
  ExitCode: INTEGER;
BEGIN
  minus := -1;
  large := 4000000000;
  yes := (zero = 0) OR (1 DIV zero = 1);
  no := (zero # 0) AND (1 DIV zero = 1);
  IF yes AND NOT no THEN ExitCode := 32 END;
  IF (minus < zero) & (minus <= -1) & (large > 1) & (large >= large) THEN ExitCode := ExitCode + 8 END;
  IF ~yes OR (minus < large) THEN ExitCode := ExitCode + 2 END;
  IF (yes <> TRUE) OR no OR (large = minus) THEN ExitCode := 1 END
END Bool.
