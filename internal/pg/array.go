package pg

import (
	"strconv"
	"strings"
)

// ArrayOf writes numbers as an array's text, since unnest cannot take a list of lists.
func ArrayOf(numbers []int64) string {
	written := []byte{'{'}
	for i, n := range numbers {
		if i > 0 {
			written = append(written, ',')
		}
		written = strconv.AppendInt(written, n, 10)
	}
	return string(append(written, '}'))
}

var inArray = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

// TextArrayOf is ArrayOf for texts.
func TextArrayOf(texts []string) string {
	quoted := make([]string, len(texts))
	for i, t := range texts {
		quoted[i] = `"` + inArray.Replace(t) + `"`
	}
	return "{" + strings.Join(quoted, ",") + "}"
}
