// Package spelling finds the name that a misspelt one means.
package spelling

import "strings"

// maxTypos is how far a name may be from a known one to be taken for it.
const maxTypos = 2

// Nearest returns the candidate that a misspelt name most likely means, or "".
// A dotted candidate also matches by its last part, which finds a key that is
// indented wrongly.
func Nearest(name string, candidates []string) string {
	fold := strings.NewReplacer("_", "", "-", "", ".", "", " ", "")
	name = fold.Replace(strings.ToLower(name))
	best, least := "", min(maxTypos, (len(name)+1)/3)+1
	for _, candidate := range candidates {
		last := candidate[strings.LastIndex(candidate, ".")+1:]
		for _, form := range []string{candidate, last} {
			if d := distance(name, fold.Replace(strings.ToLower(form))); d < least {
				best, least = candidate, d
			}
		}
	}
	return best
}

// distance counts the insertions, deletions, replacements and swaps between two names.
func distance(a, b string) int {
	if gap := max(len(a)-len(b), len(b)-len(a)); gap > maxTypos {
		return gap
	}
	cost := make([][]int, len(a)+1)
	for i := range cost {
		cost[i] = make([]int, len(b)+1)
		for j := range cost[i] {
			switch {
			case i == 0 || j == 0:
				cost[i][j] = i + j
			case a[i-1] == b[j-1]:
				cost[i][j] = cost[i-1][j-1]
			case i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1]:
				cost[i][j] = 1 + min(cost[i-1][j], cost[i][j-1], cost[i-2][j-2])
			default:
				cost[i][j] = 1 + min(cost[i-1][j], cost[i][j-1], cost[i-1][j-1])
			}
		}
	}
	return cost[len(a)][len(b)]
}
