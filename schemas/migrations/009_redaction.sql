-- One row: the version that redacted the stored text, and the backups from before it hid more.
CREATE TABLE redaction (version VARCHAR NOT NULL, older_backups VARCHAR[] NOT NULL);
INSERT INTO redaction VALUES ('', []);
