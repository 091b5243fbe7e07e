-- Compose runs this once, when it sets the server up.
CREATE ROLE ledgerwatch LOGIN;
CREATE DATABASE ledgerwatch OWNER ledgerwatch;

-- Whoever can open a dashboard can send any query as this role.
-- The first migration lets it read account_days and series, and nothing else.
CREATE ROLE ledgerwatch_reader LOGIN CONNECTION LIMIT 10;
ALTER ROLE ledgerwatch_reader SET statement_timeout = '10s';
REVOKE ALL ON DATABASE ledgerwatch FROM PUBLIC;
GRANT CONNECT ON DATABASE ledgerwatch TO ledgerwatch_reader;
