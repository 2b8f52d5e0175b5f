-- ==== flat
CASE
  WHEN COLLATE("grade", 'utf8') NOT IN ('A', 'B', 'C') OR "grade" IS NULL THEN -1  -- UNEXPECTED
  WHEN "order" > FLOOR("order") AND NOT ("order" = CAST('NaN' AS DOUBLE)) THEN -1  -- UNEXPECTED
  WHEN "order" IS NULL OR "order" = CAST('NaN' AS DOUBLE) THEN -1  -- UNEXPECTED
  WHEN "fraud" = TRUE OR COLLATE("职业", 'utf8') IN (('it''s ' || CHR(92) || ' $(a) ${b}; c&d' || CHR(10) || CHR(8203) || '😀'), 'trailing ', '学生') THEN 0  -- K1
  WHEN COLLATE("职业", 'utf8') = '' OR "职业" IS NULL OR "it's [a] `b` \ c" = -1 OR "it's [a] `b` \ c" IS NULL OR "it's [a] `b` \ c" = CAST('NaN' AS DOUBLE) THEN 1  -- K2
  WHEN COLLATE("grade", 'utf8') = 'A' AND "it's [a] `b` \ c" > CAST('0.1' AS DOUBLE) AND NOT ("it's [a] `b` \ c" = CAST('NaN' AS DOUBLE)) AND "fraud" = FALSE THEN 5000000000  -- R1
  WHEN COLLATE("grade", 'utf8') = 'A' AND "it's [a] `b` \ c" BETWEEN CAST('-1e+200' AS DOUBLE) AND CAST('-16777217.0' AS DOUBLE) THEN 2  -- R2
  WHEN COLLATE("grade", 'utf8') NOT IN ('A', '') AND COLLATE("职业", 'utf8') NOT IN ('', '职员') AND "order" IN (1, 3, 16777216) THEN 3  -- R3
  WHEN COLLATE("grade", 'utf8') NOT IN ('A', '') AND "order" NOT IN (1, 3) AND NOT ("order" = CAST('NaN' AS DOUBLE)) AND ("ratio" < CAST('0.3000000268220902' AS DOUBLE) OR "ratio" IS NULL OR "ratio" = CAST('NaN' AS DOUBLE)) THEN 4  -- R4
  WHEN ("order" > 100 AND NOT ("order" = CAST('NaN' AS DOUBLE))) OR "it's [a] `b` \ c" > 1000 OR "it's [a] `b` \ c" = -1 OR "it's [a] `b` \ c" IS NULL OR "it's [a] `b` \ c" = CAST('NaN' AS DOUBLE) THEN 5  -- R5
  ELSE 6
END

-- ==== nested, as a view
CREATE VIEW "decided" AS
SELECT
  t.*,
  CASE
    WHEN COLLATE(t."grade", 'utf8') NOT IN ('A', 'B', 'C') OR t."grade" IS NULL THEN -1
    WHEN t."order" > FLOOR(t."order") AND NOT (t."order" = CAST('NaN' AS DOUBLE)) THEN -1
    WHEN t."order" IS NULL OR t."order" = CAST('NaN' AS DOUBLE) THEN -1
    WHEN t."fraud" = TRUE OR COLLATE(t."职业", 'utf8') IN (('it''s ' || CHR(92) || ' $(a) ${b}; c&d' || CHR(10) || CHR(8203) || '😀'), 'trailing ', '学生') THEN 0
    WHEN COLLATE(t."职业", 'utf8') = '' OR t."职业" IS NULL OR t."it's [a] `b` \ c" = -1 OR t."it's [a] `b` \ c" IS NULL OR t."it's [a] `b` \ c" = CAST('NaN' AS DOUBLE) THEN 1
    WHEN COLLATE(t."grade", 'utf8') = 'A' THEN CASE
      WHEN t."it's [a] `b` \ c" BETWEEN CAST('-1e+200' AS DOUBLE) AND CAST('-16777217.0' AS DOUBLE) THEN 2
      WHEN t."it's [a] `b` \ c" > CAST('0.1' AS DOUBLE) AND NOT (t."it's [a] `b` \ c" = CAST('NaN' AS DOUBLE)) THEN CASE
        WHEN t."fraud" = FALSE THEN 5000000000
        WHEN t."order" > 100 OR t."it's [a] `b` \ c" > 1000 THEN 5
        ELSE 6
      END
      WHEN t."order" > 100 OR t."it's [a] `b` \ c" = -1 OR t."it's [a] `b` \ c" IS NULL OR t."it's [a] `b` \ c" = CAST('NaN' AS DOUBLE) THEN 5
      ELSE 6
    END
    WHEN COLLATE(t."grade", 'utf8') <> 'A' THEN CASE
      WHEN COLLATE(t."职业", 'utf8') NOT IN ('', '职员') AND t."order" IN (1, 3, 16777216) THEN 3
      WHEN t."order" NOT IN (1, 3) AND (t."ratio" < CAST('0.3000000268220902' AS DOUBLE) OR t."ratio" IS NULL OR t."ratio" = CAST('NaN' AS DOUBLE)) THEN 4
      WHEN t."order" > 100 OR t."it's [a] `b` \ c" > 1000 OR t."it's [a] `b` \ c" = -1 OR t."it's [a] `b` \ c" IS NULL OR t."it's [a] `b` \ c" = CAST('NaN' AS DOUBLE) THEN 5
      ELSE 6
    END
    WHEN t."order" > 100 OR t."it's [a] `b` \ c" > 1000 OR t."it's [a] `b` \ c" = -1 OR t."it's [a] `b` \ c" IS NULL OR t."it's [a] `b` \ c" = CAST('NaN' AS DOUBLE) THEN 5
    ELSE 6
  END AS "decision",
  CASE
    WHEN COLLATE(t."grade", 'utf8') NOT IN ('A', 'B', 'C') OR t."grade" IS NULL THEN 'UNEXPECTED'
    WHEN t."order" > FLOOR(t."order") AND NOT (t."order" = CAST('NaN' AS DOUBLE)) THEN 'UNEXPECTED'
    WHEN t."order" IS NULL OR t."order" = CAST('NaN' AS DOUBLE) THEN 'UNEXPECTED'
    WHEN t."fraud" = TRUE OR COLLATE(t."职业", 'utf8') IN (('it''s ' || CHR(92) || ' $(a) ${b}; c&d' || CHR(10) || CHR(8203) || '😀'), 'trailing ', '学生') THEN 'K1'
    WHEN COLLATE(t."职业", 'utf8') = '' OR t."职业" IS NULL OR t."it's [a] `b` \ c" = -1 OR t."it's [a] `b` \ c" IS NULL OR t."it's [a] `b` \ c" = CAST('NaN' AS DOUBLE) THEN 'K2'
    WHEN COLLATE(t."grade", 'utf8') = 'A' THEN CASE
      WHEN t."it's [a] `b` \ c" BETWEEN CAST('-1e+200' AS DOUBLE) AND CAST('-16777217.0' AS DOUBLE) THEN 'R2'
      WHEN t."it's [a] `b` \ c" > CAST('0.1' AS DOUBLE) AND NOT (t."it's [a] `b` \ c" = CAST('NaN' AS DOUBLE)) THEN CASE
        WHEN t."fraud" = FALSE THEN 'R1'
        WHEN t."order" > 100 OR t."it's [a] `b` \ c" > 1000 THEN 'R5'
        ELSE 'ELSE'
      END
      WHEN t."order" > 100 OR t."it's [a] `b` \ c" = -1 OR t."it's [a] `b` \ c" IS NULL OR t."it's [a] `b` \ c" = CAST('NaN' AS DOUBLE) THEN 'R5'
      ELSE 'ELSE'
    END
    WHEN COLLATE(t."grade", 'utf8') <> 'A' THEN CASE
      WHEN COLLATE(t."职业", 'utf8') NOT IN ('', '职员') AND t."order" IN (1, 3, 16777216) THEN 'R3'
      WHEN t."order" NOT IN (1, 3) AND (t."ratio" < CAST('0.3000000268220902' AS DOUBLE) OR t."ratio" IS NULL OR t."ratio" = CAST('NaN' AS DOUBLE)) THEN 'R4'
      WHEN t."order" > 100 OR t."it's [a] `b` \ c" > 1000 OR t."it's [a] `b` \ c" = -1 OR t."it's [a] `b` \ c" IS NULL OR t."it's [a] `b` \ c" = CAST('NaN' AS DOUBLE) THEN 'R5'
      ELSE 'ELSE'
    END
    WHEN t."order" > 100 OR t."it's [a] `b` \ c" > 1000 OR t."it's [a] `b` \ c" = -1 OR t."it's [a] `b` \ c" IS NULL OR t."it's [a] `b` \ c" = CAST('NaN' AS DOUBLE) THEN 'R5'
    ELSE 'ELSE'
  END AS "rule",
  CAST(NULL AS VARCHAR) AS "reason"
FROM "risk"."loans" t
-- Fails if the table already has one of the added columns. Export with --prefix to rename them.
WHERE NOT EXISTS (
  SELECT "decision", "rule", "reason"
  FROM "risk"."loans" t CROSS JOIN (SELECT 1 AS "decision", 1 AS "rule", 1 AS "reason") added WHERE 1 = 0
)

-- ==== a column of unknown type
-- Refused: snowflake cannot test 'x' for missing without knowing its type; declare it in a COLUMN line

-- ==== the least number
CASE
  WHEN "x" > CAST('5e-324' AS DOUBLE) AND NOT ("x" = CAST('NaN' AS DOUBLE)) THEN CAST('1.0' AS DOUBLE)  -- #1
  ELSE CAST('0.25' AS DOUBLE)
END

-- ==== a NUL
CASE
  WHEN "x" = 1 THEN CHR(0)  -- #1
  ELSE NULL
END

-- ==== names that differ in case
CASE
  WHEN "É" = 1 AND "é" = 1 THEN 'a'  -- #1
  ELSE NULL
END

-- ==== a name with a double quote
CASE
  WHEN "a""b" = 1 THEN 'a'  -- #1
  ELSE NULL
END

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
-- Refused: snowflake cannot have the name '收…': it is longer than 255 characters; rename it

-- ==== limits
-- max_depth = 40
-- max_arms = inf
-- max_listed = 16384
-- max_bytes = 990000
-- max_view_characters = inf
