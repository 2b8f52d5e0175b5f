-- ==== flat
CASE
  WHEN SQL_VARIANT_PROPERTY([it's [a]] `b` \ c], 'BaseType') = 'real' THEN NULL  -- single precision: declare it FLOAT32
  WHEN CAST([grade] AS nvarchar(max)) COLLATE Latin1_General_BIN2 + N'.' NOT IN (N'A' + N'.', N'B' + N'.', N'C' + N'.') OR [grade] IS NULL THEN -1  -- UNEXPECTED
  WHEN [order] > FLOOR([order]) THEN -1  -- UNEXPECTED
  WHEN [order] IS NULL THEN -1  -- UNEXPECTED
  WHEN [fraud] = 1 OR CAST([职业] AS nvarchar(max)) COLLATE Latin1_General_BIN2 + N'.' IN ((N'it''s \ ' + NCHAR(0x0024) + N'(a) ${b}; c&d' + NCHAR(0x000A) + NCHAR(0x200B) + N'😀') + N'.', N'trailing ' + N'.', N'学生' + N'.') THEN 0  -- K1
  WHEN CAST([职业] AS nvarchar(max)) COLLATE Latin1_General_BIN2 + N'.' = N'' + N'.' OR [职业] IS NULL OR [it's [a]] `b` \ c] = -1 OR [it's [a]] `b` \ c] IS NULL THEN 1  -- K2
  WHEN CAST([grade] AS nvarchar(max)) COLLATE Latin1_General_BIN2 + N'.' = N'A' + N'.' AND [it's [a]] `b` \ c] > 0.1e0 AND [fraud] = 0 THEN CAST(5000000000 AS bigint)  -- R1
  WHEN CAST([grade] AS nvarchar(max)) COLLATE Latin1_General_BIN2 + N'.' = N'A' + N'.' AND [it's [a]] `b` \ c] BETWEEN -1e+200 AND -16777217e0 THEN 2  -- R2
  WHEN CAST([grade] AS nvarchar(max)) COLLATE Latin1_General_BIN2 + N'.' NOT IN (N'A' + N'.', N'' + N'.') AND CAST([职业] AS nvarchar(max)) COLLATE Latin1_General_BIN2 + N'.' NOT IN (N'' + N'.', N'职员' + N'.') AND [order] IN (1, 3, 16777216) THEN 3  -- R3
  WHEN CAST([grade] AS nvarchar(max)) COLLATE Latin1_General_BIN2 + N'.' NOT IN (N'A' + N'.', N'' + N'.') AND [order] NOT IN (1, 3) AND ([ratio] < 0.3000000268220902e0 OR [ratio] IS NULL) THEN 4  -- R4
  WHEN [order] > 100 OR [it's [a]] `b` \ c] > 1000 OR [it's [a]] `b` \ c] = -1 OR [it's [a]] `b` \ c] IS NULL THEN 5  -- R5
  ELSE 6
END

-- ==== nested, as a view
CREATE VIEW [decided] AS
-- Fails if the table already has one of the added columns. Export with --prefix to rename them.
SELECT * FROM (
SELECT
  t.*,
  CASE
    WHEN SQL_VARIANT_PROPERTY(t.[it's [a]] `b` \ c], 'BaseType') = 'real' THEN NULL  -- single precision: declare it FLOAT32
    WHEN CAST(t.[grade] AS nvarchar(max)) COLLATE Latin1_General_BIN2 + N'.' NOT IN (N'A' + N'.', N'B' + N'.', N'C' + N'.') OR t.[grade] IS NULL THEN -1
    WHEN t.[order] > FLOOR(t.[order]) THEN -1
    WHEN t.[order] IS NULL THEN -1
    WHEN t.[fraud] = 1 OR CAST(t.[职业] AS nvarchar(max)) COLLATE Latin1_General_BIN2 + N'.' IN ((N'it''s \ ' + NCHAR(0x0024) + N'(a) ${b}; c&d' + NCHAR(0x000A) + NCHAR(0x200B) + N'😀') + N'.', N'trailing ' + N'.', N'学生' + N'.') THEN 0
    WHEN CAST(t.[职业] AS nvarchar(max)) COLLATE Latin1_General_BIN2 + N'.' = N'' + N'.' OR t.[职业] IS NULL OR t.[it's [a]] `b` \ c] = -1 OR t.[it's [a]] `b` \ c] IS NULL THEN 1
    WHEN CAST(t.[grade] AS nvarchar(max)) COLLATE Latin1_General_BIN2 + N'.' = N'A' + N'.' THEN CASE
      WHEN t.[it's [a]] `b` \ c] BETWEEN -1e+200 AND -16777217e0 THEN 2
      WHEN t.[it's [a]] `b` \ c] > 0.1e0 THEN CASE
        WHEN t.[fraud] = 0 THEN CAST(5000000000 AS bigint)
        WHEN t.[order] > 100 OR t.[it's [a]] `b` \ c] > 1000 THEN 5
        ELSE 6
      END
      WHEN t.[order] > 100 OR t.[it's [a]] `b` \ c] = -1 OR t.[it's [a]] `b` \ c] IS NULL THEN 5
      ELSE 6
    END
    WHEN CAST(t.[grade] AS nvarchar(max)) COLLATE Latin1_General_BIN2 + N'.' <> N'A' + N'.' THEN CASE
      WHEN CAST(t.[职业] AS nvarchar(max)) COLLATE Latin1_General_BIN2 + N'.' NOT IN (N'' + N'.', N'职员' + N'.') AND t.[order] IN (1, 3, 16777216) THEN 3
      WHEN t.[order] NOT IN (1, 3) AND (t.[ratio] < 0.3000000268220902e0 OR t.[ratio] IS NULL) THEN 4
      WHEN t.[order] > 100 OR t.[it's [a]] `b` \ c] > 1000 OR t.[it's [a]] `b` \ c] = -1 OR t.[it's [a]] `b` \ c] IS NULL THEN 5
      ELSE 6
    END
    WHEN t.[order] > 100 OR t.[it's [a]] `b` \ c] > 1000 OR t.[it's [a]] `b` \ c] = -1 OR t.[it's [a]] `b` \ c] IS NULL THEN 5
    ELSE 6
  END AS [decision],
  CASE
    WHEN SQL_VARIANT_PROPERTY(t.[it's [a]] `b` \ c], 'BaseType') = 'real' THEN NULL  -- single precision: declare it FLOAT32
    WHEN CAST(t.[grade] AS nvarchar(max)) COLLATE Latin1_General_BIN2 + N'.' NOT IN (N'A' + N'.', N'B' + N'.', N'C' + N'.') OR t.[grade] IS NULL THEN N'UNEXPECTED'
    WHEN t.[order] > FLOOR(t.[order]) THEN N'UNEXPECTED'
    WHEN t.[order] IS NULL THEN N'UNEXPECTED'
    WHEN t.[fraud] = 1 OR CAST(t.[职业] AS nvarchar(max)) COLLATE Latin1_General_BIN2 + N'.' IN ((N'it''s \ ' + NCHAR(0x0024) + N'(a) ${b}; c&d' + NCHAR(0x000A) + NCHAR(0x200B) + N'😀') + N'.', N'trailing ' + N'.', N'学生' + N'.') THEN N'K1'
    WHEN CAST(t.[职业] AS nvarchar(max)) COLLATE Latin1_General_BIN2 + N'.' = N'' + N'.' OR t.[职业] IS NULL OR t.[it's [a]] `b` \ c] = -1 OR t.[it's [a]] `b` \ c] IS NULL THEN N'K2'
    WHEN CAST(t.[grade] AS nvarchar(max)) COLLATE Latin1_General_BIN2 + N'.' = N'A' + N'.' THEN CASE
      WHEN t.[it's [a]] `b` \ c] BETWEEN -1e+200 AND -16777217e0 THEN N'R2'
      WHEN t.[it's [a]] `b` \ c] > 0.1e0 THEN CASE
        WHEN t.[fraud] = 0 THEN N'R1'
        WHEN t.[order] > 100 OR t.[it's [a]] `b` \ c] > 1000 THEN N'R5'
        ELSE N'ELSE'
      END
      WHEN t.[order] > 100 OR t.[it's [a]] `b` \ c] = -1 OR t.[it's [a]] `b` \ c] IS NULL THEN N'R5'
      ELSE N'ELSE'
    END
    WHEN CAST(t.[grade] AS nvarchar(max)) COLLATE Latin1_General_BIN2 + N'.' <> N'A' + N'.' THEN CASE
      WHEN CAST(t.[职业] AS nvarchar(max)) COLLATE Latin1_General_BIN2 + N'.' NOT IN (N'' + N'.', N'职员' + N'.') AND t.[order] IN (1, 3, 16777216) THEN N'R3'
      WHEN t.[order] NOT IN (1, 3) AND (t.[ratio] < 0.3000000268220902e0 OR t.[ratio] IS NULL) THEN N'R4'
      WHEN t.[order] > 100 OR t.[it's [a]] `b` \ c] > 1000 OR t.[it's [a]] `b` \ c] = -1 OR t.[it's [a]] `b` \ c] IS NULL THEN N'R5'
      ELSE N'ELSE'
    END
    WHEN t.[order] > 100 OR t.[it's [a]] `b` \ c] > 1000 OR t.[it's [a]] `b` \ c] = -1 OR t.[it's [a]] `b` \ c] IS NULL THEN N'R5'
    ELSE N'ELSE'
  END AS [rule],
  CAST(NULL AS nvarchar(4000)) AS [reason]
FROM [risk].[loans] t
) t

-- ==== a column of unknown type
CASE
  WHEN COALESCE(DATALENGTH([x]), 0) = 0 THEN 1  -- #1
  ELSE 0
END

-- ==== the least number
-- Refused: sqlserver cannot hold the number 5e-324: it is too close to zero

-- ==== a NUL
CASE
  WHEN [x] = 1 THEN NCHAR(0x0000)  -- #1
  ELSE NULL
END

-- ==== names that differ in case
-- Refused: sqlserver takes the columns 'É' and 'é' for one; rename one of them

-- ==== a name with a double quote
CASE
  WHEN [a"b] = 1 THEN N'a'  -- #1
  ELSE NULL
END

-- ==== a name with a dot
CASE
  WHEN [a.b] = 1 THEN N'a'  -- #1
  ELSE NULL
END

-- ==== a name with a variable
CASE
  WHEN [${a}] = 1 THEN N'a'  -- #1
  ELSE NULL
END

-- ==== a long name
-- Refused: sqlserver cannot have the name '收…': it is longer than 128 characters; rename it

-- ==== limits
-- max_depth = 9
-- max_arms = inf
-- max_listed = 9223372036854775807
-- max_bytes = inf
-- max_view_characters = inf
