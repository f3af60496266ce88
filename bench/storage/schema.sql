CREATE TABLE IF NOT EXISTS plan (
    json TEXT NOT NULL
);

CREATE TABLE IF NOT EXISTS identity (
    name TEXT PRIMARY KEY,
    value TEXT NOT NULL
) WITHOUT ROWID;

CREATE TABLE IF NOT EXISTS trials (
    dataset TEXT NOT NULL,
    model TEXT NOT NULL,
    strategy TEXT NOT NULL,
    repeat INTEGER NOT NULL,
    trial INTEGER NOT NULL,
    params TEXT NOT NULL,
    status TEXT NOT NULL,
    score REAL,
    rows REAL NOT NULL,
    cost REAL NOT NULL,
    fold_scores TEXT NOT NULL,
    fold_seconds TEXT NOT NULL,
    optimizer_seconds REAL NOT NULL,
    evaluation_seconds REAL NOT NULL,
    error TEXT,
    split_seed INTEGER NOT NULL,
    engine TEXT NOT NULL,
    machine TEXT NOT NULL,
    traceback TEXT,
    PRIMARY KEY (dataset, model, repeat, strategy, trial)
) WITHOUT ROWID;

CREATE TABLE IF NOT EXISTS runs (
    dataset TEXT NOT NULL,
    model TEXT NOT NULL,
    strategy TEXT NOT NULL,
    repeat INTEGER NOT NULL,
    split_seed INTEGER NOT NULL,
    planned INTEGER NOT NULL,
    test_score REAL,
    error TEXT,
    machine TEXT NOT NULL,
    traceback TEXT,
    PRIMARY KEY (dataset, model, repeat, strategy)
) WITHOUT ROWID;

CREATE TABLE IF NOT EXISTS timings (
    dataset TEXT NOT NULL,
    model TEXT NOT NULL,
    fast_seconds REAL NOT NULL,
    plain_seconds REAL NOT NULL
);

CREATE TABLE IF NOT EXISTS unfinished_runs (
    dataset TEXT NOT NULL,
    model TEXT NOT NULL,
    strategy TEXT NOT NULL,
    repeat INTEGER NOT NULL,
    planned INTEGER NOT NULL,
    PRIMARY KEY (dataset, model, repeat, strategy)
) WITHOUT ROWID;

CREATE TABLE IF NOT EXISTS dummy_scores (
    dataset TEXT NOT NULL,
    model TEXT NOT NULL,
    repeat INTEGER NOT NULL,
    dummy_score REAL NOT NULL,
    PRIMARY KEY (dataset, model, repeat)
) WITHOUT ROWID;
