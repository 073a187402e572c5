package event

import (
	"slices"
	"testing"
)

func TestALongListIsCutAndTheRestCounted(t *testing.T) {
	for _, test := range []struct {
		items    []int
		lines    []string
		sentence string
	}{
		{nil, nil, ""},
		{[]int{1, 2}, []string{"1", "2"}, "1, 2"},
		{[]int{1, 2, 3, 4}, []string{"1", "2", "and 2 more"}, "1, 2 and 2 more"},
	} {
		if lines, sentence := Few(test.items, 2), Some(test.items, 2); !slices.Equal(lines, test.lines) || sentence != test.sentence {
			t.Errorf("%v gives %q and %q", test.items, lines, sentence)
		}
	}
}
