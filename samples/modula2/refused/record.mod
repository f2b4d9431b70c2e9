MODULE Record;
VAR point: RECORD x, y: INTEGER END;
BEGIN
  WITH point DO x := 1; y := 2 END
END Record.
