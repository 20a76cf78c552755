package config

import (
	"cmp"
	"encoding"
	"errors"
	"fmt"
	"io"
	"maps"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/lanyard-sso/lanyard/internal/spelling"
)

// decodeText reads YAML into a setting, or into a whole Config if path is empty.
func decodeText(text string, into reflect.Value, path string) error {
	var document, second yaml.Node
	decoder := yaml.NewDecoder(strings.NewReader(text))
	err := decoder.Decode(&document)
	if err == nil {
		err = decoder.Decode(&second)
	}
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		err = withoutAnchorName(err)
	case err == nil && second.Content[0].Tag != "!!null":
		return errors.New("there is more than one YAML document: remove the `---` line between them")
	case document.IsZero():
		return nil
	default:
		err = decode(document.Content[0], into, path)
	}
	if err == nil {
		return nil
	}
	return withPasteHint(err, text)
}

// withoutAnchorName rewords the one syntax error that quotes the text, which is a secret
// if that starts with `*` and lacks quotes.
func withoutAnchorName(err error) error {
	if syntax, ok := errors.AsType[*yaml.LoadError](err); ok && strings.HasPrefix(syntax.Message, "unknown anchor") {
		return fmt.Errorf("line %d: a value that starts with `*` must name an earlier anchor, or be in quotes", syntax.Mark.Line)
	}
	return err
}

// isOnlyMark reports whether YAML has taken a whole value for an anchor or a tag, and so left it empty.
func isOnlyMark(node *yaml.Node) bool {
	return node.Kind == yaml.ScalarNode && node.Value == "" && (node.Style == yaml.TaggedStyle || node.Style == 0 && node.Anchor != "")
}

// withPasteHint points at what the eye misses in a text that has failed to decode.
func withPasteHint(err error, text string) error {
	for _, paste := range []struct{ mark, hint string }{
		{"\n\t", "starts with a tab; YAML is indented with spaces"},
		{"\u00a0", "has a no-break space, as copied from a web page; type an ordinary one"},
		{"\n```", "is a Markdown fence; remove it"},
	} {
		if before, _, found := strings.Cut("\n"+text, paste.mark); found {
			return fmt.Errorf("%w\nline %d %s", err, strings.Count(before+paste.mark, "\n"), paste.hint)
		}
	}
	return err
}

// decode is yaml.Node.Decode with errors that name the line, the key and the fix,
// and that never quote a text, which could be a secret.
func decode(node *yaml.Node, into reflect.Value, path string) error {
	node = cmp.Or(node.Alias, node)
	if isOnlyMark(node) {
		return fmt.Errorf("line %d: %s starts with `&` or `!`: put it in quotes", node.Line, cmp.Or(path, "the configuration"))
	}
	if node.Tag == "!!null" {
		return nil
	}
	if _, nested := section(into.Type()); nested {
		return decodeSection(node, allocate(into), path)
	}
	if into.Kind() == reflect.Slice {
		return decodeList(node, into, path)
	}
	if node.Kind == yaml.ScalarNode && into.Kind() != reflect.Map {
		if err := setValue(into, node.Value); err != nil {
			return fmt.Errorf("line %d: %s: %w", node.Line, path, err)
		}
		return nil
	}
	if into.Kind() != reflect.Map {
		return fmt.Errorf("line %d: %s takes one value; put it in quotes if it holds `: `, `[` or `{`", node.Line, path)
	}
	if node.Decode(into.Addr().Interface()) != nil {
		return fmt.Errorf("line %d: %s takes lines of the form `name: value`, each name once", node.Line, path)
	}
	return nil
}

func decodeSection(node *yaml.Node, into reflect.Value, path string) error {
	if node.Kind != yaml.MappingNode {
		return fmt.Errorf("line %d: %s takes lines of the form `key: value`, with a space after the colon", node.Line, cmp.Or(path, "the configuration"))
	}
	var values map[string]yaml.Node
	if err := node.Decode(&values); err != nil { // This resolves `<<` and refuses a repeated key.
		return err
	}
	var problems []error
	for _, key := range slices.Sorted(maps.Keys(values)) {
		value, full := values[key], strings.TrimPrefix(path+"."+key, ".")
		if !strings.Contains(key, ".") {
			if field, known := lookup(into, key); known {
				problems = append(problems, decode(&value, field, full))
				continue
			}
		}
		problems = append(problems, fmt.Errorf("line %d: unknown key %.64q: %s", lineOf(node, key), full, advise(key, into.Type())))
	}
	return errors.Join(problems...)
}

func lineOf(mapping *yaml.Node, key string) int {
	for pair := range slices.Chunk(mapping.Content, 2) {
		if pair[0].Value == key {
			return pair[0].Line
		}
	}
	return mapping.Line
}

func advise(key string, in reflect.Type) string {
	var keys []string
	for _, s := range settingsOf(in) {
		keys = append(keys, s.key)
	}
	meant := spelling.Nearest(key, append(keys, paths(in)...))
	if parent, child, nested := strings.Cut(meant, "."); nested {
		return fmt.Sprintf("did you mean %q, indented under %q?", child, parent)
	}
	if meant != "" {
		return fmt.Sprintf("did you mean %q?", meant)
	}
	return "the keys here are " + strings.Join(keys, ", ")
}

// decodeList also takes a single item in place of a list of one.
func decodeList(node *yaml.Node, into reflect.Value, path string) error {
	items := node.Content
	if node.Kind != yaml.SequenceNode {
		items = []*yaml.Node{node}
	}
	items = slices.DeleteFunc(slices.Clone(items), func(item *yaml.Node) bool { return item.Tag == "!!null" && !isOnlyMark(item) })
	into.Set(reflect.MakeSlice(into.Type(), len(items), len(items)))
	problems := make([]error, len(items))
	for i, item := range items {
		problems[i] = decode(item, into.Index(i), path)
	}
	return errors.Join(problems...)
}

// setValue reads one value as the file or the environment spells it.
func setValue(into reflect.Value, text string) error {
	into, text = allocate(into), strings.TrimSpace(text)
	if target, ok := into.Addr().Interface().(encoding.TextUnmarshaler); ok {
		return target.UnmarshalText([]byte(text))
	}
	switch into.Kind() {
	case reflect.String:
		if strings.IndexAny(text, "“”„‘’") == 0 {
			return errors.New(`the value starts with a typographic quote: use " instead`)
		}
		into.SetString(text)
	case reflect.Bool:
		value, known := booleans[strings.ToLower(text)]
		if !known {
			return fmt.Errorf("%.32q is neither true nor false", text)
		}
		into.SetBool(value)
	default:
		if _, err := fmt.Sscanf(text+"\n", "%d\n", into.Addr().Interface()); err != nil {
			return fmt.Errorf("%.32q is not a whole number", text)
		}
	}
	return nil
}

var booleans = map[string]bool{"true": true, "yes": true, "on": true, "1": true, "false": false, "no": false, "off": false, "0": false}
