"""One reader for each label format. Each gives named objects in the image file's own pixels."""
