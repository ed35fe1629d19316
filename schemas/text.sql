-- What only a text trace has.

CREATE TABLE td_unread_line ( -- Lines of a text trace that are no part of it, or were not understood
	line INTEGER NOT NULL PRIMARY KEY, -- Its number in the text, from 1
	text TEXT -- The line, up to the limit of a line's length
);
