-- ==== flat
CASE
  WHEN typeof("it's [a] `b` \ c") = 'real' AND "it's [a] `b` \ c" IS NOT NULL THEN NULL  -- single precision: declare it FLOAT32
  WHEN CAST("grade" AS VARCHAR) NOT IN ('A', 'B', 'C') OR "grade" IS NULL THEN -1  -- UNEXPECTED
  WHEN "order" > FLOOR("order") AND NOT is_nan("order") THEN -1  -- UNEXPECTED
  WHEN "order" IS NULL OR is_nan("order") THEN -1  -- UNEXPECTED
  WHEN "fraud" = TRUE OR CAST("职业" AS VARCHAR) IN (('it''s \ $(a) ${b}; c&d' || chr(10) || chr(8203) || '😀'), 'trailing ', '学生') THEN 0  -- K1
  WHEN CAST("职业" AS VARCHAR) = '' OR "职业" IS NULL OR "it's [a] `b` \ c" = -1 OR "it's [a] `b` \ c" IS NULL OR is_nan("it's [a] `b` \ c") THEN 1  -- K2
  WHEN CAST("grade" AS VARCHAR) = 'A' AND "it's [a] `b` \ c" > 0.1e0 AND NOT is_nan("it's [a] `b` \ c") AND "fraud" = FALSE THEN 5000000000  -- R1
  WHEN CAST("grade" AS VARCHAR) = 'A' AND "it's [a] `b` \ c" BETWEEN -1e+200 AND -16777217e0 THEN 2  -- R2
  WHEN CAST("grade" AS VARCHAR) NOT IN ('A', '') AND CAST("职业" AS VARCHAR) NOT IN ('', '职员') AND "order" IN (1, 3, 16777216) THEN 3  -- R3
  WHEN CAST("grade" AS VARCHAR) NOT IN ('A', '') AND "order" NOT IN (1, 3) AND NOT is_nan("order") AND ("ratio" < 0.3000000268220902e0 OR "ratio" IS NULL OR is_nan("ratio")) THEN 4  -- R4
  WHEN ("order" > 100 AND NOT is_nan("order")) OR "it's [a] `b` \ c" > 1000 OR "it's [a] `b` \ c" = -1 OR "it's [a] `b` \ c" IS NULL OR is_nan("it's [a] `b` \ c") THEN 5  -- R5
  ELSE 6
END

-- ==== nested, as a view
CREATE VIEW "decided" AS
SELECT
  t.*,
  CASE
    WHEN typeof(t."it's [a] `b` \ c") = 'real' AND t."it's [a] `b` \ c" IS NOT NULL THEN NULL  -- single precision: declare it FLOAT32
    WHEN CAST(t."grade" AS VARCHAR) NOT IN ('A', 'B', 'C') OR t."grade" IS NULL THEN -1
    WHEN t."order" > FLOOR(t."order") AND NOT is_nan(t."order") THEN -1
    WHEN t."order" IS NULL OR is_nan(t."order") THEN -1
    WHEN t."fraud" = TRUE OR CAST(t."职业" AS VARCHAR) IN (('it''s \ $(a) ${b}; c&d' || chr(10) || chr(8203) || '😀'), 'trailing ', '学生') THEN 0
    WHEN CAST(t."职业" AS VARCHAR) = '' OR t."职业" IS NULL OR t."it's [a] `b` \ c" = -1 OR t."it's [a] `b` \ c" IS NULL OR is_nan(t."it's [a] `b` \ c") THEN 1
    WHEN CAST(t."grade" AS VARCHAR) = 'A' THEN CASE
      WHEN t."it's [a] `b` \ c" BETWEEN -1e+200 AND -16777217e0 THEN 2
      WHEN t."it's [a] `b` \ c" > 0.1e0 AND NOT is_nan(t."it's [a] `b` \ c") THEN CASE
        WHEN t."fraud" = FALSE THEN 5000000000
        WHEN t."order" > 100 OR t."it's [a] `b` \ c" > 1000 THEN 5
        ELSE 6
      END
      WHEN t."order" > 100 OR t."it's [a] `b` \ c" = -1 OR t."it's [a] `b` \ c" IS NULL OR is_nan(t."it's [a] `b` \ c") THEN 5
      ELSE 6
    END
    WHEN CAST(t."grade" AS VARCHAR) <> 'A' THEN CASE
      WHEN CAST(t."职业" AS VARCHAR) NOT IN ('', '职员') AND t."order" IN (1, 3, 16777216) THEN 3
      WHEN t."order" NOT IN (1, 3) AND (t."ratio" < 0.3000000268220902e0 OR t."ratio" IS NULL OR is_nan(t."ratio")) THEN 4
      WHEN t."order" > 100 OR t."it's [a] `b` \ c" > 1000 OR t."it's [a] `b` \ c" = -1 OR t."it's [a] `b` \ c" IS NULL OR is_nan(t."it's [a] `b` \ c") THEN 5
      ELSE 6
    END
    WHEN t."order" > 100 OR t."it's [a] `b` \ c" > 1000 OR t."it's [a] `b` \ c" = -1 OR t."it's [a] `b` \ c" IS NULL OR is_nan(t."it's [a] `b` \ c") THEN 5
    ELSE 6
  END AS "decision",
  CASE
    WHEN typeof(t."it's [a] `b` \ c") = 'real' AND t."it's [a] `b` \ c" IS NOT NULL THEN NULL  -- single precision: declare it FLOAT32
    WHEN CAST(t."grade" AS VARCHAR) NOT IN ('A', 'B', 'C') OR t."grade" IS NULL THEN 'UNEXPECTED'
    WHEN t."order" > FLOOR(t."order") AND NOT is_nan(t."order") THEN 'UNEXPECTED'
    WHEN t."order" IS NULL OR is_nan(t."order") THEN 'UNEXPECTED'
    WHEN t."fraud" = TRUE OR CAST(t."职业" AS VARCHAR) IN (('it''s \ $(a) ${b}; c&d' || chr(10) || chr(8203) || '😀'), 'trailing ', '学生') THEN 'K1'
    WHEN CAST(t."职业" AS VARCHAR) = '' OR t."职业" IS NULL OR t."it's [a] `b` \ c" = -1 OR t."it's [a] `b` \ c" IS NULL OR is_nan(t."it's [a] `b` \ c") THEN 'K2'
    WHEN CAST(t."grade" AS VARCHAR) = 'A' THEN CASE
      WHEN t."it's [a] `b` \ c" BETWEEN -1e+200 AND -16777217e0 THEN 'R2'
      WHEN t."it's [a] `b` \ c" > 0.1e0 AND NOT is_nan(t."it's [a] `b` \ c") THEN CASE
        WHEN t."fraud" = FALSE THEN 'R1'
        WHEN t."order" > 100 OR t."it's [a] `b` \ c" > 1000 THEN 'R5'
        ELSE 'ELSE'
      END
      WHEN t."order" > 100 OR t."it's [a] `b` \ c" = -1 OR t."it's [a] `b` \ c" IS NULL OR is_nan(t."it's [a] `b` \ c") THEN 'R5'
      ELSE 'ELSE'
    END
    WHEN CAST(t."grade" AS VARCHAR) <> 'A' THEN CASE
      WHEN CAST(t."职业" AS VARCHAR) NOT IN ('', '职员') AND t."order" IN (1, 3, 16777216) THEN 'R3'
      WHEN t."order" NOT IN (1, 3) AND (t."ratio" < 0.3000000268220902e0 OR t."ratio" IS NULL OR is_nan(t."ratio")) THEN 'R4'
      WHEN t."order" > 100 OR t."it's [a] `b` \ c" > 1000 OR t."it's [a] `b` \ c" = -1 OR t."it's [a] `b` \ c" IS NULL OR is_nan(t."it's [a] `b` \ c") THEN 'R5'
      ELSE 'ELSE'
    END
    WHEN t."order" > 100 OR t."it's [a] `b` \ c" > 1000 OR t."it's [a] `b` \ c" = -1 OR t."it's [a] `b` \ c" IS NULL OR is_nan(t."it's [a] `b` \ c") THEN 'R5'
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
CASE
  WHEN (COALESCE(CAST("x" AS VARCHAR), '') = '' OR (typeof("x") IN ('real', 'double') AND CAST("x" AS VARCHAR) = 'NaN')) THEN TRUE  -- #1
  ELSE FALSE
END

-- ==== the least number
CASE
  WHEN typeof("x") = 'real' AND "x" IS NOT NULL THEN NULL  -- single precision: declare it FLOAT32
  WHEN "x" > 5e-324 AND NOT is_nan("x") THEN 1e0  -- #1
  ELSE 0.25e0
END

-- ==== a NUL
CASE
  WHEN "x" = 1 THEN chr(0)  -- #1
  ELSE NULL
END

-- ==== names that differ in case
-- Refused: trino takes the columns 'É' and 'é' for one; rename one of them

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
CASE
  WHEN "收…" = 1 THEN 'a'  -- #1
  ELSE NULL
END

-- ==== limits
-- max_depth = 40
-- max_arms = inf
-- max_listed = 9223372036854775807
-- max_bytes = 990000
-- max_view_characters = inf
