(* Everything at once (* even a comment in a comment *). *)
MODULE Full;
CONST
  Limit = 64H;
  Rate = 1.5;
TYPE Kind = (unit, prime, composite);
VAR
  n, divisor, a, b, rest, ExitCode: INTEGER;
  kind: Kind;
  letter: CHAR;
  amount: REAL;
BEGIN
  (* There are 25 primes up to 100. *)
  FOR n := Limit TO 1 BY -1 DO
    divisor := 2;
    LOOP
      IF n = 1 THEN kind := unit; EXIT
      ELSIF divisor * divisor > n THEN kind := prime; EXIT
      ELSIF n MOD divisor = 0 THEN kind := composite; EXIT
      END;
      divisor := divisor + 1
    END;
    IF NOT ((kind = unit) OR (kind = composite)) THEN ExitCode := ExitCode + 1 END
  END;

  (* The greatest common divisor of 1071 and 462 is 21. *)
  a := 1071;
  b := 462;
  WHILE b # 0 DO
    rest := a MOD b;
    a := b;
    b := rest
  END;
  ExitCode := ExitCode + a;

  (* There are 21 consonants. *)
  FOR letter := 'a' TO 'z' DO
    CASE letter OF
      'a', 'e', 'i', 'o', 'u':
    ELSE ExitCode := ExitCode + 1
    END
  END;

  (* At this rate, 7 passes 100 in 7 steps. *)
  amount := 7;
  REPEAT
    amount := amount * Rate;
    ExitCode := ExitCode + 1
  UNTIL amount > FLOAT(Limit)
END Full.
