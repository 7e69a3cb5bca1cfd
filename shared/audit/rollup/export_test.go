package rollup

// WithMaxPartSize returns a Store that splits parts of more than size records.
func (s Store) WithMaxPartSize(size int) Store {
	s.maxPartSize = size
	return s
}
