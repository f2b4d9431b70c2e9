MODULE Const;
CONST Area = 6 * 7;
END Const.
