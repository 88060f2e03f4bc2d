-- A digest of the turns and the detectors that each project's suggestions were made from.
CREATE TABLE suggested_projects (project VARCHAR NOT NULL, digest VARCHAR NOT NULL);
