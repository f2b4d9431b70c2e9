(* The code of the small letter for 'A'. *)
MODULE Char;
VAR
  letter: CHAR;
  ExitCode: CARDINAL;
BEGIN
  letter := "A";
  CASE letter OF
    'A'..'Z': letter := CHR(ORD(letter) + ORD('a') - ORD('A'))
  | 'a'..'z', '0'..'9':
  END;
  IF (letter > 'Z') AND (letter < 377C) THEN ExitCode := ORD(letter) END
END Char.
