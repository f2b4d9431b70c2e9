(* Precedence, signs, hexadecimal, and division that truncates. *)
MODULE Arith;
VAR
  a, b: INTEGER;
  large: CARDINAL;
  ExitCode: INTEGER;
BEGIN
  a := -17;
  b := 5;
  large := 0FFFFFFFFH;
  ExitCode := 2 + b * 0AH DIV 4;                  (* 14 *)
  ExitCode := ExitCode + a DIV b + a MOD b;       (* - 3 - 2 *)
  ExitCode := ExitCode + large DIV 40000000H;     (* + 3, as CARDINAL is unsigned *)
  ExitCode := ExitCode - (-a) / (b - 2)           (* - 5 *)
END Arith.
