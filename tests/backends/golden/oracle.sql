-- ==== flat
CASE
  WHEN DUMP("it's [a] `b` \ c") LIKE 'Typ=100 %' THEN NULL  -- single precision: declare it FLOAT32
  WHEN UTL_I18N.STRING_TO_RAW("grade", 'AL32UTF8') NOT IN (UTL_I18N.STRING_TO_RAW('A', 'AL32UTF8'), UTL_I18N.STRING_TO_RAW('B', 'AL32UTF8'), UTL_I18N.STRING_TO_RAW('C', 'AL32UTF8')) OR "grade" IS NULL THEN -1  -- UNEXPECTED
  WHEN "order" > FLOOR("order") THEN -1  -- UNEXPECTED
  WHEN "order" IS NULL OR "order" = BINARY_DOUBLE_NAN THEN -1  -- UNEXPECTED
  WHEN "fraud" = 1 OR UTL_I18N.STRING_TO_RAW("职业", 'AL32UTF8') IN (UTL_I18N.STRING_TO_RAW(('it''s \ $(a) ${b}; c' || TO_CHAR(UNISTR('\0026')) || 'd' || TO_CHAR(UNISTR('\000A')) || TO_CHAR(UNISTR('\200B')) || '😀'), 'AL32UTF8'), UTL_I18N.STRING_TO_RAW('trailing ', 'AL32UTF8'), UTL_I18N.STRING_TO_RAW('学生', 'AL32UTF8')) THEN 0  -- K1
  WHEN "职业" IS NULL OR "it's [a] `b` \ c" = -1 OR "it's [a] `b` \ c" IS NULL OR "it's [a] `b` \ c" = BINARY_DOUBLE_NAN THEN 1  -- K2
  WHEN UTL_I18N.STRING_TO_RAW("grade", 'AL32UTF8') = UTL_I18N.STRING_TO_RAW('A', 'AL32UTF8') AND "it's [a] `b` \ c" > TO_BINARY_DOUBLE(0.1) AND NOT ("it's [a] `b` \ c" = BINARY_DOUBLE_NAN) AND "fraud" = 0 THEN 5000000000  -- R1
  WHEN UTL_I18N.STRING_TO_RAW("grade", 'AL32UTF8') = UTL_I18N.STRING_TO_RAW('A', 'AL32UTF8') AND "it's [a] `b` \ c" BETWEEN TO_BINARY_DOUBLE('-1e+200') AND TO_BINARY_DOUBLE(-16777217.0) THEN 2  -- R2
  WHEN UTL_I18N.STRING_TO_RAW("grade", 'AL32UTF8') <> UTL_I18N.STRING_TO_RAW('A', 'AL32UTF8') AND UTL_I18N.STRING_TO_RAW("职业", 'AL32UTF8') <> UTL_I18N.STRING_TO_RAW('职员', 'AL32UTF8') AND "order" IN (1, 3, 16777216) THEN 3  -- R3
  WHEN UTL_I18N.STRING_TO_RAW("grade", 'AL32UTF8') <> UTL_I18N.STRING_TO_RAW('A', 'AL32UTF8') AND "order" NOT IN (1, 3) AND NOT ("order" = BINARY_DOUBLE_NAN) AND ("ratio" < TO_BINARY_DOUBLE(0.3000000268220902) OR "ratio" IS NULL OR "ratio" = BINARY_DOUBLE_NAN) THEN 4  -- R4
  WHEN ("order" > 100 AND NOT ("order" = BINARY_DOUBLE_NAN)) OR "it's [a] `b` \ c" > 1000 OR "it's [a] `b` \ c" = -1 OR "it's [a] `b` \ c" IS NULL THEN 5  -- R5
  ELSE 6
END

-- ==== nested, as a view
CREATE VIEW "decided" AS
-- Fails if the table already has one of the added columns. Export with --prefix to rename them.
SELECT * FROM (
SELECT
  t.*,
  CASE
    WHEN DUMP(t."it's [a] `b` \ c") LIKE 'Typ=100 %' THEN NULL  -- single precision: declare it FLOAT32
    WHEN UTL_I18N.STRING_TO_RAW(t."grade", 'AL32UTF8') NOT IN (UTL_I18N.STRING_TO_RAW('A', 'AL32UTF8'), UTL_I18N.STRING_TO_RAW('B', 'AL32UTF8'), UTL_I18N.STRING_TO_RAW('C', 'AL32UTF8')) OR t."grade" IS NULL THEN -1
    WHEN t."order" > FLOOR(t."order") THEN -1
    WHEN t."order" IS NULL OR t."order" = BINARY_DOUBLE_NAN THEN -1
    WHEN t."fraud" = 1 OR UTL_I18N.STRING_TO_RAW(t."职业", 'AL32UTF8') IN (UTL_I18N.STRING_TO_RAW(('it''s \ $(a) ${b}; c' || TO_CHAR(UNISTR('\0026')) || 'd' || TO_CHAR(UNISTR('\000A')) || TO_CHAR(UNISTR('\200B')) || '😀'), 'AL32UTF8'), UTL_I18N.STRING_TO_RAW('trailing ', 'AL32UTF8'), UTL_I18N.STRING_TO_RAW('学生', 'AL32UTF8')) THEN 0
    WHEN t."职业" IS NULL OR t."it's [a] `b` \ c" = -1 OR t."it's [a] `b` \ c" IS NULL OR t."it's [a] `b` \ c" = BINARY_DOUBLE_NAN THEN 1
    WHEN UTL_I18N.STRING_TO_RAW(t."grade", 'AL32UTF8') = UTL_I18N.STRING_TO_RAW('A', 'AL32UTF8') THEN CASE
      WHEN t."it's [a] `b` \ c" BETWEEN TO_BINARY_DOUBLE('-1e+200') AND TO_BINARY_DOUBLE(-16777217.0) THEN 2
      WHEN t."it's [a] `b` \ c" > TO_BINARY_DOUBLE(0.1) AND NOT (t."it's [a] `b` \ c" = BINARY_DOUBLE_NAN) THEN CASE
        WHEN t."fraud" = 0 THEN 5000000000
        WHEN t."order" > 100 OR t."it's [a] `b` \ c" > 1000 THEN 5
        ELSE 6
      END
      WHEN t."order" > 100 OR t."it's [a] `b` \ c" = -1 OR t."it's [a] `b` \ c" IS NULL OR t."it's [a] `b` \ c" = BINARY_DOUBLE_NAN THEN 5
      ELSE 6
    END
    WHEN UTL_I18N.STRING_TO_RAW(t."grade", 'AL32UTF8') <> UTL_I18N.STRING_TO_RAW('A', 'AL32UTF8') THEN CASE
      WHEN UTL_I18N.STRING_TO_RAW(t."职业", 'AL32UTF8') <> UTL_I18N.STRING_TO_RAW('职员', 'AL32UTF8') AND t."order" IN (1, 3, 16777216) THEN 3
      WHEN t."order" NOT IN (1, 3) AND (t."ratio" < TO_BINARY_DOUBLE(0.3000000268220902) OR t."ratio" IS NULL OR t."ratio" = BINARY_DOUBLE_NAN) THEN 4
      WHEN t."order" > 100 OR t."it's [a] `b` \ c" > 1000 OR t."it's [a] `b` \ c" = -1 OR t."it's [a] `b` \ c" IS NULL THEN 5
      ELSE 6
    END
    WHEN t."order" > 100 OR t."it's [a] `b` \ c" > 1000 OR t."it's [a] `b` \ c" = -1 OR t."it's [a] `b` \ c" IS NULL THEN 5
    ELSE 6
  END AS "decision",
  CASE
    WHEN DUMP(t."it's [a] `b` \ c") LIKE 'Typ=100 %' THEN NULL  -- single precision: declare it FLOAT32
    WHEN UTL_I18N.STRING_TO_RAW(t."grade", 'AL32UTF8') NOT IN (UTL_I18N.STRING_TO_RAW('A', 'AL32UTF8'), UTL_I18N.STRING_TO_RAW('B', 'AL32UTF8'), UTL_I18N.STRING_TO_RAW('C', 'AL32UTF8')) OR t."grade" IS NULL THEN 'UNEXPECTED'
    WHEN t."order" > FLOOR(t."order") THEN 'UNEXPECTED'
    WHEN t."order" IS NULL OR t."order" = BINARY_DOUBLE_NAN THEN 'UNEXPECTED'
    WHEN t."fraud" = 1 OR UTL_I18N.STRING_TO_RAW(t."职业", 'AL32UTF8') IN (UTL_I18N.STRING_TO_RAW(('it''s \ $(a) ${b}; c' || TO_CHAR(UNISTR('\0026')) || 'd' || TO_CHAR(UNISTR('\000A')) || TO_CHAR(UNISTR('\200B')) || '😀'), 'AL32UTF8'), UTL_I18N.STRING_TO_RAW('trailing ', 'AL32UTF8'), UTL_I18N.STRING_TO_RAW('学生', 'AL32UTF8')) THEN 'K1'
    WHEN t."职业" IS NULL OR t."it's [a] `b` \ c" = -1 OR t."it's [a] `b` \ c" IS NULL OR t."it's [a] `b` \ c" = BINARY_DOUBLE_NAN THEN 'K2'
    WHEN UTL_I18N.STRING_TO_RAW(t."grade", 'AL32UTF8') = UTL_I18N.STRING_TO_RAW('A', 'AL32UTF8') THEN CASE
      WHEN t."it's [a] `b` \ c" BETWEEN TO_BINARY_DOUBLE('-1e+200') AND TO_BINARY_DOUBLE(-16777217.0) THEN 'R2'
      WHEN t."it's [a] `b` \ c" > TO_BINARY_DOUBLE(0.1) AND NOT (t."it's [a] `b` \ c" = BINARY_DOUBLE_NAN) THEN CASE
        WHEN t."fraud" = 0 THEN 'R1'
        WHEN t."order" > 100 OR t."it's [a] `b` \ c" > 1000 THEN 'R5'
        ELSE 'ELSE'
      END
      WHEN t."order" > 100 OR t."it's [a] `b` \ c" = -1 OR t."it's [a] `b` \ c" IS NULL OR t."it's [a] `b` \ c" = BINARY_DOUBLE_NAN THEN 'R5'
      ELSE 'ELSE'
    END
    WHEN UTL_I18N.STRING_TO_RAW(t."grade", 'AL32UTF8') <> UTL_I18N.STRING_TO_RAW('A', 'AL32UTF8') THEN CASE
      WHEN UTL_I18N.STRING_TO_RAW(t."职业", 'AL32UTF8') <> UTL_I18N.STRING_TO_RAW('职员', 'AL32UTF8') AND t."order" IN (1, 3, 16777216) THEN 'R3'
      WHEN t."order" NOT IN (1, 3) AND (t."ratio" < TO_BINARY_DOUBLE(0.3000000268220902) OR t."ratio" IS NULL OR t."ratio" = BINARY_DOUBLE_NAN) THEN 'R4'
      WHEN t."order" > 100 OR t."it's [a] `b` \ c" > 1000 OR t."it's [a] `b` \ c" = -1 OR t."it's [a] `b` \ c" IS NULL THEN 'R5'
      ELSE 'ELSE'
    END
    WHEN t."order" > 100 OR t."it's [a] `b` \ c" > 1000 OR t."it's [a] `b` \ c" = -1 OR t."it's [a] `b` \ c" IS NULL THEN 'R5'
    ELSE 'ELSE'
  END AS "rule",
  CAST(NULL AS VARCHAR2(4000)) AS "reason"
FROM "risk"."loans" t
) t

-- ==== a column of unknown type
-- Refused: oracle cannot test 'x' for missing without knowing its type; declare it in a COLUMN line

-- ==== the least number
CASE
  WHEN DUMP("x") LIKE 'Typ=100 %' THEN NULL  -- single precision: declare it FLOAT32
  WHEN "x" > TO_BINARY_DOUBLE('5e-324') AND NOT ("x" = BINARY_DOUBLE_NAN) THEN TO_BINARY_DOUBLE(1.0)  -- #1
  ELSE TO_BINARY_DOUBLE(0.25)
END

-- ==== a NUL
CASE
  WHEN "x" = 1 THEN TO_CHAR(UNISTR('\0000'))  -- #1
  ELSE NULL
END

-- ==== names that differ in case
CASE
  WHEN "É" = 1 AND "é" = 1 THEN 'a'  -- #1
  ELSE NULL
END

-- ==== a name with a double quote
-- Refused: oracle cannot have the name 'a"b': it has '"' where none is allowed; rename it

-- ==== a name with a dot
CASE
  WHEN "a.b" = 1 THEN 'a'  -- #1
  ELSE NULL
END

-- ==== a name with a variable
CASE
  WHEN "${a}" = 1 THEN 'a'  -- #1
  ELSE NULL
END

-- ==== a long name
-- Refused: oracle cannot have the name '收…': it is longer than 128 bytes; rename it

-- ==== limits
-- max_depth = 40
-- max_arms = 127
-- max_listed = 1000
-- max_bytes = inf
-- max_view_characters = inf
