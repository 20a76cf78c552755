package main

import (
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/alecthomas/kong"

	"github.com/lanyard-sso/lanyard/internal/spelling"
	"github.com/lanyard-sso/lanyard/internal/version"
)

// parse reads a command line. Its error says what is wrong, and where the usage is.
func parse(args []string) (*kong.Context, error) {
	switch {
	case len(args) == 0:
		args = []string{"--help"}
	case args[0] == "help" || args[0] == "version":
		args = slices.Concat(args[1:], []string{"--" + args[0]})
	}
	parser := kong.Must(grammar(args[0]),
		kong.Name("lanyard"),
		kong.Description("Single sign-on for end-to-end-encrypted collaboration."),
		kong.Vars{"version": "lanyard " + version.String()},
		kong.Groups{"account": "Your login", "documents": "Documents", "server": "Running Lanyard"},
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, NoExpandSubcommands: true}),
	)
	command, err := parser.Parse(shieldIDs(args))
	if err == nil {
		return command, nil
	}
	node := parser.Model.Node
	if usage, ok := errors.AsType[*kong.ParseError](err); ok && usage.Context != nil && usage.Context.Selected() != nil {
		node = usage.Context.Selected()
	}
	problem, node := explain(err.Error(), node, args)
	return nil, fmt.Errorf("%s\nRun `%s --help` for the usage", problem, node.FullPath())
}

// grammar leaves out all commands but the one named: to read their tags takes a quarter of the start-up time.
func grammar(word string) any {
	all := reflect.TypeFor[commands]()
	named, found := all.FieldByNameFunc(func(name string) bool { return strings.ToLower(name) == word })
	if !found || word == "complete" {
		return new(commands)
	}
	flag, _ := all.FieldByName("Version")
	return reflect.New(reflect.StructOf([]reflect.StructField{named, flag})).Interface()
}

// explain finds the slips that the parser takes for something else.
func explain(problem string, node *kong.Node, args []string) (string, *kong.Node) {
	// A misspelt command reaches its group's default command as an argument.
	if group, depth := node.Parent, node.Depth(); group != nil && group.DefaultCmd == node && depth < len(args) {
		var names []string
		for _, child := range group.Children {
			names = append(names, child.Name)
		}
		if meant := spelling.Nearest(args[depth], names); meant != "" && meant != args[depth] && !strings.HasPrefix(args[depth], "-") {
			return fmt.Sprintf("unexpected argument %s, did you mean %q?", args[depth], meant), group
		}
	}
	for _, flag := range slices.Concat(node.AllFlags(true)...) {
		if slices.Contains(args, "-"+flag.Name) {
			return fmt.Sprintf(`unknown flag -%s, did you mean "--%[1]s"?`, flag.Name), node
		}
		if args[len(args)-1] == "--"+flag.Name && strings.Contains(problem, "EOL") {
			return fmt.Sprintf("--%s needs a value", flag.Name), node
		}
	}
	return problem, node
}

// One random id in 64 starts with a hyphen. No flag has the length of one.
var idText = regexp.MustCompile(`^-[\w-]+$`)

func isHyphenatedID(arg string) bool {
	return (len(arg) == 22 || len(arg) == 43) && idText.MatchString(arg)
}

// shieldIDs keeps a pasted id or fingerprint from being taken for a flag.
func shieldIDs(args []string) []string {
	i := slices.IndexFunc(args, isHyphenatedID)
	switch {
	case i < 1 || slices.Contains(args, "--"):
		return args
	case args[i-1] == "--root":
		return slices.Concat(args[:i-1], []string{"--root=" + args[i]}, args[i+1:])
	}
	return slices.Concat(args[:i], args[i+1:], []string{"--", args[i]})
}

const day = 24 * time.Hour

// span is a length of time as a person types it: 90m, 48h or 30d.
type span struct{ time.Duration }

func (s *span) UnmarshalText(data []byte) (err error) {
	text := strings.ToLower(strings.TrimSpace(string(data)))
	if number, inDays := strings.CutSuffix(text, "d"); inDays {
		var days uint64
		days, err = strconv.ParseUint(number, 10, 16)
		s.Duration = time.Duration(days) * day
	} else {
		s.Duration, err = time.ParseDuration(text)
	}
	if err != nil || s.Duration < time.Second {
		return fmt.Errorf("%q is not a length of time of a second or more, such as 90m, 48h or 30d", data)
	}
	return nil
}

// moment is a time as a person types it. It lasts as long as its last field: a day,
// a minute or a second.
type moment struct{ start, end time.Time }

func (m *moment) UnmarshalText(data []byte) error {
	text := strings.TrimSpace(string(data))
	if ago := new(span); ago.UnmarshalText(data) == nil {
		m.start = time.Now().Add(-ago.Duration)
		m.end = m.start
		return nil
	}
	if date, err := time.ParseInLocation(time.DateOnly, text, time.Local); err == nil {
		m.start, m.end = date, date.AddDate(0, 0, 1)
		return nil
	}
	text = strings.Replace(strings.ToUpper(text), " ", "T", 1)
	for layout, length := range map[string]time.Duration{time.RFC3339: time.Second, "2006-01-02T15:04:05": time.Second, "2006-01-02T15:04": time.Minute} {
		if at, err := time.ParseInLocation(layout, text, time.Local); err == nil {
			if at.Nanosecond() != 0 {
				length = time.Millisecond
			}
			m.start, m.end = at, at.Add(length)
			return nil
		}
	}
	return fmt.Errorf("%q is not a time: write 2027-01-31, \"2027-01-31 14:00\", RFC 3339, or an age such as 48h or 30d", data)
}
