-- ==== flat
CASE
  WHEN COLLATE(`grade`, '') NOT IN ('A', 'B', 'C') OR `grade` IS NULL THEN -1  -- UNEXPECTED
  WHEN `order` > FLOOR(`order`) THEN -1  -- UNEXPECTED
  WHEN `order` IS NULL OR IS_NAN(`order`) THEN -1  -- UNEXPECTED
  WHEN `fraud` = TRUE OR COLLATE(`职业`, '') IN ('it\'s \\ $(a) ${b}; c&d\u000A\u200B😀', 'trailing ', '学生') THEN 0  -- K1
  WHEN COLLATE(`职业`, '') = '' OR `职业` IS NULL OR `it's [a] \u0060b\u0060 \u005C c` = -1 OR `it's [a] \u0060b\u0060 \u005C c` IS NULL OR IS_NAN(`it's [a] \u0060b\u0060 \u005C c`) THEN 1  -- K2
  WHEN COLLATE(`grade`, '') = 'A' AND `it's [a] \u0060b\u0060 \u005C c` > 0.1e0 AND `fraud` = FALSE THEN 5000000000  -- R1
  WHEN COLLATE(`grade`, '') = 'A' AND `it's [a] \u0060b\u0060 \u005C c` BETWEEN -1e+200 AND -16777217e0 THEN 2  -- R2
  WHEN COLLATE(`grade`, '') NOT IN ('A', '') AND COLLATE(`职业`, '') NOT IN ('', '职员') AND `order` IN (1, 3, 16777216) THEN 3  -- R3
  WHEN COLLATE(`grade`, '') NOT IN ('A', '') AND `order` NOT IN (1, 3) AND NOT IS_NAN(`order`) AND (`ratio` < 0.3000000268220902e0 OR `ratio` IS NULL OR IS_NAN(`ratio`)) THEN 4  -- R4
  WHEN `order` > 100 OR `it's [a] \u0060b\u0060 \u005C c` > 1000 OR `it's [a] \u0060b\u0060 \u005C c` = -1 OR `it's [a] \u0060b\u0060 \u005C c` IS NULL OR IS_NAN(`it's [a] \u0060b\u0060 \u005C c`) THEN 5  -- R5
  ELSE 6
END

-- ==== nested, as a view
CREATE VIEW `decided` AS
SELECT
  t.*,
  CASE
    WHEN COLLATE(t.`grade`, '') NOT IN ('A', 'B', 'C') OR t.`grade` IS NULL THEN -1
    WHEN t.`order` > FLOOR(t.`order`) THEN -1
    WHEN t.`order` IS NULL OR IS_NAN(t.`order`) THEN -1
    WHEN t.`fraud` = TRUE OR COLLATE(t.`职业`, '') IN ('it\'s \\ $(a) ${b}; c&d\u000A\u200B😀', 'trailing ', '学生') THEN 0
    WHEN COLLATE(t.`职业`, '') = '' OR t.`职业` IS NULL OR t.`it's [a] \u0060b\u0060 \u005C c` = -1 OR t.`it's [a] \u0060b\u0060 \u005C c` IS NULL OR IS_NAN(t.`it's [a] \u0060b\u0060 \u005C c`) THEN 1
    WHEN COLLATE(t.`grade`, '') = 'A' THEN CASE
      WHEN t.`it's [a] \u0060b\u0060 \u005C c` BETWEEN -1e+200 AND -16777217e0 THEN 2
      WHEN t.`it's [a] \u0060b\u0060 \u005C c` > 0.1e0 THEN CASE
        WHEN t.`fraud` = FALSE THEN 5000000000
        WHEN t.`order` > 100 OR t.`it's [a] \u0060b\u0060 \u005C c` > 1000 THEN 5
        ELSE 6
      END
      WHEN t.`order` > 100 OR t.`it's [a] \u0060b\u0060 \u005C c` = -1 OR t.`it's [a] \u0060b\u0060 \u005C c` IS NULL OR IS_NAN(t.`it's [a] \u0060b\u0060 \u005C c`) THEN 5
      ELSE 6
    END
    WHEN COLLATE(t.`grade`, '') <> 'A' THEN CASE
      WHEN COLLATE(t.`职业`, '') NOT IN ('', '职员') AND t.`order` IN (1, 3, 16777216) THEN 3
      WHEN t.`order` NOT IN (1, 3) AND (t.`ratio` < 0.3000000268220902e0 OR t.`ratio` IS NULL OR IS_NAN(t.`ratio`)) THEN 4
      WHEN t.`order` > 100 OR t.`it's [a] \u0060b\u0060 \u005C c` > 1000 OR t.`it's [a] \u0060b\u0060 \u005C c` = -1 OR t.`it's [a] \u0060b\u0060 \u005C c` IS NULL OR IS_NAN(t.`it's [a] \u0060b\u0060 \u005C c`) THEN 5
      ELSE 6
    END
    WHEN t.`order` > 100 OR t.`it's [a] \u0060b\u0060 \u005C c` > 1000 OR t.`it's [a] \u0060b\u0060 \u005C c` = -1 OR t.`it's [a] \u0060b\u0060 \u005C c` IS NULL OR IS_NAN(t.`it's [a] \u0060b\u0060 \u005C c`) THEN 5
    ELSE 6
  END AS `decision`,
  CASE
    WHEN COLLATE(t.`grade`, '') NOT IN ('A', 'B', 'C') OR t.`grade` IS NULL THEN 'UNEXPECTED'
    WHEN t.`order` > FLOOR(t.`order`) THEN 'UNEXPECTED'
    WHEN t.`order` IS NULL OR IS_NAN(t.`order`) THEN 'UNEXPECTED'
    WHEN t.`fraud` = TRUE OR COLLATE(t.`职业`, '') IN ('it\'s \\ $(a) ${b}; c&d\u000A\u200B😀', 'trailing ', '学生') THEN 'K1'
    WHEN COLLATE(t.`职业`, '') = '' OR t.`职业` IS NULL OR t.`it's [a] \u0060b\u0060 \u005C c` = -1 OR t.`it's [a] \u0060b\u0060 \u005C c` IS NULL OR IS_NAN(t.`it's [a] \u0060b\u0060 \u005C c`) THEN 'K2'
    WHEN COLLATE(t.`grade`, '') = 'A' THEN CASE
      WHEN t.`it's [a] \u0060b\u0060 \u005C c` BETWEEN -1e+200 AND -16777217e0 THEN 'R2'
      WHEN t.`it's [a] \u0060b\u0060 \u005C c` > 0.1e0 THEN CASE
        WHEN t.`fraud` = FALSE THEN 'R1'
        WHEN t.`order` > 100 OR t.`it's [a] \u0060b\u0060 \u005C c` > 1000 THEN 'R5'
        ELSE 'ELSE'
      END
      WHEN t.`order` > 100 OR t.`it's [a] \u0060b\u0060 \u005C c` = -1 OR t.`it's [a] \u0060b\u0060 \u005C c` IS NULL OR IS_NAN(t.`it's [a] \u0060b\u0060 \u005C c`) THEN 'R5'
      ELSE 'ELSE'
    END
    WHEN COLLATE(t.`grade`, '') <> 'A' THEN CASE
      WHEN COLLATE(t.`职业`, '') NOT IN ('', '职员') AND t.`order` IN (1, 3, 16777216) THEN 'R3'
      WHEN t.`order` NOT IN (1, 3) AND (t.`ratio` < 0.3000000268220902e0 OR t.`ratio` IS NULL OR IS_NAN(t.`ratio`)) THEN 'R4'
      WHEN t.`order` > 100 OR t.`it's [a] \u0060b\u0060 \u005C c` > 1000 OR t.`it's [a] \u0060b\u0060 \u005C c` = -1 OR t.`it's [a] \u0060b\u0060 \u005C c` IS NULL OR IS_NAN(t.`it's [a] \u0060b\u0060 \u005C c`) THEN 'R5'
      ELSE 'ELSE'
    END
    WHEN t.`order` > 100 OR t.`it's [a] \u0060b\u0060 \u005C c` > 1000 OR t.`it's [a] \u0060b\u0060 \u005C c` = -1 OR t.`it's [a] \u0060b\u0060 \u005C c` IS NULL OR IS_NAN(t.`it's [a] \u0060b\u0060 \u005C c`) THEN 'R5'
    ELSE 'ELSE'
  END AS `rule`,
  CAST(NULL AS STRING) AS `reason`
FROM `risk`.`loans` t
-- Fails if the table already has one of the added columns. Export with --prefix to rename them.
WHERE NOT EXISTS (
  SELECT `decision`, `rule`, `reason`
  FROM `risk`.`loans` t CROSS JOIN (SELECT 1 AS `decision`, 1 AS `rule`, 1 AS `reason`) added WHERE 1 = 0
)

-- ==== a column of unknown type
-- Refused: bigquery cannot test 'x' for missing without knowing its type; declare it in a COLUMN line

-- ==== the least number
CASE
  WHEN `x` > 5e-324 THEN 1e0  -- #1
  ELSE 0.25e0
END

-- ==== a NUL
CASE
  WHEN `x` = 1 THEN '\u0000'  -- #1
  ELSE NULL
END

-- ==== names that differ in case
-- Refused: bigquery takes the columns 'É' and 'é' for one; rename one of them

-- ==== a name with a double quote
CASE
  WHEN `a"b` = 1 THEN 'a'  -- #1
  ELSE NULL
END

-- ==== a name with a dot
CASE
  WHEN `a.b` = 1 THEN 'a'  -- #1
  ELSE NULL
END

-- ==== a name with a variable
CASE
  WHEN `${a}` = 1 THEN 'a'  -- #1
  ELSE NULL
END

-- ==== a long name
-- Refused: bigquery cannot have the name '收…': it is longer than 300 characters; rename it

-- ==== limits
-- max_depth = 40
-- max_arms = inf
-- max_listed = 9223372036854775807
-- max_bytes = 990000
-- max_view_characters = 256000
