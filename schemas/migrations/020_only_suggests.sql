-- A file that came with a repository may be anybody's. Until a person names it in a harvest, no
-- detector or model reads it, and its turns give only suggestions.
ALTER TABLE transcripts ADD COLUMN only_suggests BOOLEAN DEFAULT false;
