-- A guard that a person has turned off is not offered to them again.

ALTER TABLE stored_guards ADD COLUMN is_declined BOOLEAN DEFAULT false;
