-- ==== flat
CASE
  WHEN CAST(`grade` AS STRING) NOT IN ('A', 'B', 'C') OR `grade` IS NULL THEN -1  -- UNEXPECTED
  WHEN ABS(`order`) < 1e16 AND `order` > FLOOR(`order`) AND NOT (CAST(`order` AS STRING) = 'NaN') THEN -1  -- UNEXPECTED
  WHEN `order` IS NULL OR CAST(`order` AS STRING) = 'NaN' THEN -1  -- UNEXPECTED
  WHEN `fraud` = TRUE OR CAST(`职业` AS STRING) IN ('it\'s \\ $(a) \044{b}\073 c&d\012\u200B😀', 'trailing ', '学生') THEN 0  -- K1
  WHEN CAST(`职业` AS STRING) = '' OR `职业` IS NULL OR CAST(CAST(`it's [a] ``b`` \ c` AS STRING) AS DOUBLE) = -1 OR CAST(CAST(`it's [a] ``b`` \ c` AS STRING) AS DOUBLE) IS NULL OR CAST(`it's [a] ``b`` \ c` AS STRING) = 'NaN' THEN 1  -- K2
  WHEN CAST(`grade` AS STRING) = 'A' AND CAST(CAST(`it's [a] ``b`` \ c` AS STRING) AS DOUBLE) > CAST('0.1' AS DOUBLE) AND NOT (CAST(`it's [a] ``b`` \ c` AS STRING) = 'NaN') AND `fraud` = FALSE THEN 5000000000  -- R1
  WHEN CAST(`grade` AS STRING) = 'A' AND CAST(CAST(`it's [a] ``b`` \ c` AS STRING) AS DOUBLE) BETWEEN CAST('-1e+200' AS DOUBLE) AND CAST('-16777217.0' AS DOUBLE) THEN 2  -- R2
  WHEN CAST(`grade` AS STRING) NOT IN ('A', '') AND CAST(`职业` AS STRING) NOT IN ('', '职员') AND `order` IN (1, 3, 16777216) THEN 3  -- R3
  WHEN CAST(`grade` AS STRING) NOT IN ('A', '') AND `order` NOT IN (1, 3) AND NOT (CAST(`order` AS STRING) = 'NaN') AND (`ratio` < CAST('0.3000000268220902' AS DOUBLE) OR `ratio` IS NULL OR CAST(`ratio` AS STRING) = 'NaN') THEN 4  -- R4
  WHEN (`order` > 100 AND NOT (CAST(`order` AS STRING) = 'NaN')) OR CAST(CAST(`it's [a] ``b`` \ c` AS STRING) AS DOUBLE) > 1000 OR CAST(CAST(`it's [a] ``b`` \ c` AS STRING) AS DOUBLE) = -1 OR CAST(CAST(`it's [a] ``b`` \ c` AS STRING) AS DOUBLE) IS NULL OR CAST(`it's [a] ``b`` \ c` AS STRING) = 'NaN' THEN 5  -- R5
  ELSE 6
END

-- ==== nested, as a view
CREATE VIEW `decided` AS
-- Fails if the table already has one of the added columns. Export with --prefix to rename them.
SELECT * FROM (
SELECT
  t.*,
  CASE
    WHEN CAST(t.`grade` AS STRING) NOT IN ('A', 'B', 'C') OR t.`grade` IS NULL THEN -1
    WHEN ABS(t.`order`) < 1e16 AND t.`order` > FLOOR(t.`order`) AND NOT (CAST(t.`order` AS STRING) = 'NaN') THEN -1
    WHEN t.`order` IS NULL OR CAST(t.`order` AS STRING) = 'NaN' THEN -1
    WHEN t.`fraud` = TRUE OR CAST(t.`职业` AS STRING) IN ('it\'s \\ $(a) \044{b}\073 c&d\012\u200B😀', 'trailing ', '学生') THEN 0
    WHEN CAST(t.`职业` AS STRING) = '' OR t.`职业` IS NULL OR CAST(CAST(t.`it's [a] ``b`` \ c` AS STRING) AS DOUBLE) = -1 OR CAST(CAST(t.`it's [a] ``b`` \ c` AS STRING) AS DOUBLE) IS NULL OR CAST(t.`it's [a] ``b`` \ c` AS STRING) = 'NaN' THEN 1
    WHEN CAST(t.`grade` AS STRING) = 'A' THEN CASE
      WHEN CAST(CAST(t.`it's [a] ``b`` \ c` AS STRING) AS DOUBLE) BETWEEN CAST('-1e+200' AS DOUBLE) AND CAST('-16777217.0' AS DOUBLE) THEN 2
      WHEN CAST(CAST(t.`it's [a] ``b`` \ c` AS STRING) AS DOUBLE) > CAST('0.1' AS DOUBLE) AND NOT (CAST(t.`it's [a] ``b`` \ c` AS STRING) = 'NaN') THEN CASE
        WHEN t.`fraud` = FALSE THEN 5000000000
        WHEN t.`order` > 100 OR CAST(CAST(t.`it's [a] ``b`` \ c` AS STRING) AS DOUBLE) > 1000 THEN 5
        ELSE 6
      END
      WHEN t.`order` > 100 OR CAST(CAST(t.`it's [a] ``b`` \ c` AS STRING) AS DOUBLE) = -1 OR CAST(CAST(t.`it's [a] ``b`` \ c` AS STRING) AS DOUBLE) IS NULL OR CAST(t.`it's [a] ``b`` \ c` AS STRING) = 'NaN' THEN 5
      ELSE 6
    END
    WHEN CAST(t.`grade` AS STRING) <> 'A' THEN CASE
      WHEN CAST(t.`职业` AS STRING) NOT IN ('', '职员') AND t.`order` IN (1, 3, 16777216) THEN 3
      WHEN t.`order` NOT IN (1, 3) AND (t.`ratio` < CAST('0.3000000268220902' AS DOUBLE) OR t.`ratio` IS NULL OR CAST(t.`ratio` AS STRING) = 'NaN') THEN 4
      WHEN t.`order` > 100 OR CAST(CAST(t.`it's [a] ``b`` \ c` AS STRING) AS DOUBLE) > 1000 OR CAST(CAST(t.`it's [a] ``b`` \ c` AS STRING) AS DOUBLE) = -1 OR CAST(CAST(t.`it's [a] ``b`` \ c` AS STRING) AS DOUBLE) IS NULL OR CAST(t.`it's [a] ``b`` \ c` AS STRING) = 'NaN' THEN 5
      ELSE 6
    END
    WHEN t.`order` > 100 OR CAST(CAST(t.`it's [a] ``b`` \ c` AS STRING) AS DOUBLE) > 1000 OR CAST(CAST(t.`it's [a] ``b`` \ c` AS STRING) AS DOUBLE) = -1 OR CAST(CAST(t.`it's [a] ``b`` \ c` AS STRING) AS DOUBLE) IS NULL OR CAST(t.`it's [a] ``b`` \ c` AS STRING) = 'NaN' THEN 5
    ELSE 6
  END AS `decision`,
  CASE
    WHEN CAST(t.`grade` AS STRING) NOT IN ('A', 'B', 'C') OR t.`grade` IS NULL THEN 'UNEXPECTED'
    WHEN ABS(t.`order`) < 1e16 AND t.`order` > FLOOR(t.`order`) AND NOT (CAST(t.`order` AS STRING) = 'NaN') THEN 'UNEXPECTED'
    WHEN t.`order` IS NULL OR CAST(t.`order` AS STRING) = 'NaN' THEN 'UNEXPECTED'
    WHEN t.`fraud` = TRUE OR CAST(t.`职业` AS STRING) IN ('it\'s \\ $(a) \044{b}\073 c&d\012\u200B😀', 'trailing ', '学生') THEN 'K1'
    WHEN CAST(t.`职业` AS STRING) = '' OR t.`职业` IS NULL OR CAST(CAST(t.`it's [a] ``b`` \ c` AS STRING) AS DOUBLE) = -1 OR CAST(CAST(t.`it's [a] ``b`` \ c` AS STRING) AS DOUBLE) IS NULL OR CAST(t.`it's [a] ``b`` \ c` AS STRING) = 'NaN' THEN 'K2'
    WHEN CAST(t.`grade` AS STRING) = 'A' THEN CASE
      WHEN CAST(CAST(t.`it's [a] ``b`` \ c` AS STRING) AS DOUBLE) BETWEEN CAST('-1e+200' AS DOUBLE) AND CAST('-16777217.0' AS DOUBLE) THEN 'R2'
      WHEN CAST(CAST(t.`it's [a] ``b`` \ c` AS STRING) AS DOUBLE) > CAST('0.1' AS DOUBLE) AND NOT (CAST(t.`it's [a] ``b`` \ c` AS STRING) = 'NaN') THEN CASE
        WHEN t.`fraud` = FALSE THEN 'R1'
        WHEN t.`order` > 100 OR CAST(CAST(t.`it's [a] ``b`` \ c` AS STRING) AS DOUBLE) > 1000 THEN 'R5'
        ELSE 'ELSE'
      END
      WHEN t.`order` > 100 OR CAST(CAST(t.`it's [a] ``b`` \ c` AS STRING) AS DOUBLE) = -1 OR CAST(CAST(t.`it's [a] ``b`` \ c` AS STRING) AS DOUBLE) IS NULL OR CAST(t.`it's [a] ``b`` \ c` AS STRING) = 'NaN' THEN 'R5'
      ELSE 'ELSE'
    END
    WHEN CAST(t.`grade` AS STRING) <> 'A' THEN CASE
      WHEN CAST(t.`职业` AS STRING) NOT IN ('', '职员') AND t.`order` IN (1, 3, 16777216) THEN 'R3'
      WHEN t.`order` NOT IN (1, 3) AND (t.`ratio` < CAST('0.3000000268220902' AS DOUBLE) OR t.`ratio` IS NULL OR CAST(t.`ratio` AS STRING) = 'NaN') THEN 'R4'
      WHEN t.`order` > 100 OR CAST(CAST(t.`it's [a] ``b`` \ c` AS STRING) AS DOUBLE) > 1000 OR CAST(CAST(t.`it's [a] ``b`` \ c` AS STRING) AS DOUBLE) = -1 OR CAST(CAST(t.`it's [a] ``b`` \ c` AS STRING) AS DOUBLE) IS NULL OR CAST(t.`it's [a] ``b`` \ c` AS STRING) = 'NaN' THEN 'R5'
      ELSE 'ELSE'
    END
    WHEN t.`order` > 100 OR CAST(CAST(t.`it's [a] ``b`` \ c` AS STRING) AS DOUBLE) > 1000 OR CAST(CAST(t.`it's [a] ``b`` \ c` AS STRING) AS DOUBLE) = -1 OR CAST(CAST(t.`it's [a] ``b`` \ c` AS STRING) AS DOUBLE) IS NULL OR CAST(t.`it's [a] ``b`` \ c` AS STRING) = 'NaN' THEN 'R5'
    ELSE 'ELSE'
  END AS `rule`,
  CAST(NULL AS STRING) AS `reason`
FROM `risk`.`loans` t
) t

-- ==== a column of unknown type
-- Refused: hive cannot test 'x' for missing without knowing its type; declare it in a COLUMN line

-- ==== the least number
CASE
  WHEN CAST(CAST(`x` AS STRING) AS DOUBLE) > CAST('5e-324' AS DOUBLE) AND NOT (CAST(`x` AS STRING) = 'NaN') THEN CAST('1.0' AS DOUBLE)  -- #1
  ELSE CAST('0.25' AS DOUBLE)
END

-- ==== a NUL
CASE
  WHEN `x` = 1 THEN '\000'  -- #1
  ELSE NULL
END

-- ==== names that differ in case
-- Refused: hive takes the columns 'É' and 'é' for one; rename one of them

-- ==== a name with a double quote
CASE
  WHEN `a"b` = 1 THEN 'a'  -- #1
  ELSE NULL
END

-- ==== a name with a dot
-- Refused: hive cannot have the name 'a.b': it has '.' where none is allowed; rename it

-- ==== a name with a variable
-- Refused: hive cannot have the name '${a}': it has '${' where none is allowed; rename it

-- ==== a long name
CASE
  WHEN `收…` = 1 THEN 'a'  -- #1
  ELSE NULL
END

-- ==== limits
-- max_depth = 40
-- max_arms = inf
-- max_listed = 9223372036854775807
-- max_bytes = inf
-- max_view_characters = inf
