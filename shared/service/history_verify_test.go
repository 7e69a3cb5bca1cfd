package service

import (
	"slices"
	"testing"
	"time"
)

func TestRestartedSequenceKeepsRecordsThatPrecedeItsFirst(t *testing.T) {
	earlier := time.Date(2027, time.January, 4, 20, 0, 0, 0, time.UTC)
	restart := earlier.Add(time.Hour)
	sequences := splitSequences([]sequenceEntry{{1, earlier}, {2, earlier}, {2, restart.Add(-time.Millisecond)}, {1, restart}, {3, restart}})
	var actual [][]int64
	for _, sequence := range sequences {
		var seqs []int64
		for _, entry := range sequence {
			seqs = append(seqs, entry.seq)
		}
		actual = append(actual, seqs)
	}
	if expected := [][]int64{{1, 2}, {1, 2, 3}}; !slices.EqualFunc(actual, expected, slices.Equal) {
		t.Errorf("the sequences are %v, expected %v", actual, expected)
	}
}
