package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"

	"github.com/lanyard-sso/lanyard/bridge/loopback"
	"github.com/lanyard-sso/lanyard/bridge/yjsbridge"
	"github.com/lanyard-sso/lanyard/bridge/yjssocket"
	"github.com/lanyard-sso/lanyard/client"
	"github.com/lanyard-sso/lanyard/client/device"
	"github.com/lanyard-sso/lanyard/client/docfile"
	"github.com/lanyard-sso/lanyard/crdt/yjs"
	"github.com/lanyard-sso/lanyard/internal/term"
	"github.com/lanyard-sso/lanyard/internal/textfile"
	"github.com/lanyard-sso/lanyard/replica"
	"github.com/lanyard-sso/lanyard/wire"
)

type yjsCmd struct {
	New  yjsNewCmd  `cmd:"" help:"Write a file that holds a Yjs document, ready for 'room create'."`
	Show yjsShowCmd `cmd:"" help:"Print roots of a Yjs document as JSON."`
}

type yjsNewCmd struct {
	File string `arg:"" help:"The .json file to write. It must not exist."`
	From string `placeholder:"UPDATE" help:"Start from this file: a binary v1 update, base64 updates one a line, or a Yjs file. - is standard input."`
}

func (c yjsNewCmd) Run(con console) (err error) {
	doc := yjs.New(0)
	if c.From != "" {
		if doc, err = readYjs(c.From); err != nil {
			return err
		}
	}
	if doc.Holding() {
		return fmt.Errorf("%s depends on updates that it lacks: give the whole document, as Y.encodeStateAsUpdate returns it", c.From)
	}
	content := replica.YjsContent(doc.Encode())
	if err := replica.CheckContent(wire.Yjs, content); err != nil {
		return err
	}
	err = writeOutput(c.File, append(content, '\n'))
	return con.done(err, "Wrote %s. Share it with `lanyard room create %[1]s`.", c.File)
}

type yjsShowCmd struct {
	File  string   `arg:"" optional:"" default:"-" help:"A Yjs file or a binary v1 update. Without it, base64 updates on standard input, one a line."`
	Text  []string `sep:"none" placeholder:"NAME" help:"Print this root as text."`
	Array []string `sep:"none" placeholder:"NAME" help:"Print this root as an array."`
	Map   []string `sep:"none" placeholder:"NAME" help:"Print this root as a map."`
	XML   []string `sep:"none" placeholder:"NAME" help:"Print this root as XML, as Tiptap and ProseMirror keep it."`
}

func (c yjsShowCmd) Run(con console) error {
	doc, err := readYjs(c.File)
	if errors.Is(err, errNoUpdates) {
		con.err.Linef("Warning: %v.", err)
		doc, err = yjs.New(0), nil
	}
	if err != nil {
		return err
	}
	kinds := map[string]yjs.Kind{}
	for kind, names := range map[yjs.Kind][]string{yjs.KindText: c.Text, yjs.KindArray: c.Array, yjs.KindMap: c.Map, yjs.KindXMLFragment: c.XML} {
		for _, name := range names {
			if other, twice := kinds[name]; twice && other != kind {
				return exitError{exitUsage, fmt.Errorf("the root %q is named as two kinds: choose one", name)}
			}
			kinds[name] = kind
		}
	}
	roots := map[string]json.RawMessage{}
	for name, kind := range kinds {
		if roots[name], err = doc.JSON(name, kind); err != nil {
			return err
		}
	}
	if doc.Holding() {
		con.err.Linef("Warning: some changes depend on an update that is missing, and are not shown.")
	}
	if len(roots) == 0 {
		con.err.Linef("Name a root with --text, --array, --map or --xml. The document has %q.", doc.Roots())
	}
	return term.JSON(con.out, roots)
}

var errNoUpdates = errors.New("it is empty")

// readYjs loads a Yjs file, a binary update or lines of base64 updates. "-" is standard input.
func readYjs(path string) (*yjs.Doc, error) {
	data, err := readInput(path, maxInputBytes)
	if err != nil {
		return nil, err
	}
	doc := yjs.New(0)
	if err := applyYjs(doc, data); err != nil {
		return nil, fmt.Errorf("%s: %w", inputName(path), err)
	}
	return doc, nil
}

func applyYjs(doc *yjs.Doc, data []byte) error {
	update, notUpdate := yjs.Decode(data)
	if notUpdate == nil {
		return doc.ApplyUpdate(update, nil)
	}
	text := textfile.Decode(data)
	switch {
	case text == "":
		return errNoUpdates
	case strings.ContainsRune(text, 0):
		return notUpdate
	case strings.Contains(text, "{"): // no line of base64 has one
		return applyYjsFile(doc, data)
	}
	number := 0
	for line := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == '\n' || r == '\r' }) {
		if strings.TrimSpace(line) == "" {
			continue
		}
		number++
		update, err := replica.DecodeBase64(line)
		if err == nil {
			err = doc.Apply(update, nil)
		}
		if err != nil {
			return fmt.Errorf("update %d is not a Yjs v1 update in base64: %w", number, err)
		}
	}
	return nil
}

func applyYjsFile(doc *yjs.Doc, data []byte) error {
	file, err := docfile.Parse(data)
	if err != nil {
		return err
	}
	update, err := replica.YjsUpdate(file.Document())
	if err != nil {
		return err
	}
	return doc.Apply(update, nil)
}

// yjsEditor serves y-websocket. The editor is the user's own, so no browser is started.
func (c openCmd) yjsEditor(con console, server *loopback.Server, file *device.File) (editor, error) {
	for _, text := range c.Origin {
		origin, err := url.Parse(strings.ToLower(strings.TrimSpace(text)))
		if err != nil || origin.Scheme == "" || origin.Host == "" {
			return editor{}, fmt.Errorf("--origin %q is not a page's address, such as http://localhost:5173", text)
		}
		defaultPort := map[string]string{"http": ":80", "https": ":443"}[origin.Scheme]
		server.Origins = append(server.Origins, origin.Scheme+"://"+strings.TrimSuffix(origin.Host, defaultPort))
	}
	bridge := yjsbridge.New(yjsbridge.Config{
		Room: file.Room(), SetAside: file.SetAside,
		Discard: func(path string) { _ = os.Remove(path) }, // a copy too many does no harm
		Notify: func(notice client.Notice) {
			result := device.Result{Refused: notice.Refused, Aside: []string{notice.Aside}}
			if notice.Warning != "" {
				result.Warnings, result.Aside = []string{notice.Warning}, nil
			}
			printTrouble(con, result)
		},
	})
	sockets := yjssocket.New(bridge)
	return editor{
		Handler: sockets,
		// An editor that holds what the room has taken back is found by the bridge itself.
		tell: func(device.Result) {},
		run: func(ctx context.Context) error {
			defer sockets.Wait()
			return bridge.Run(ctx)
		},
		greet: func() {
			con.out.Linef("Point your editor's y-websocket at ws%s", strings.TrimPrefix(server.URL(""), "http"))
			if len(c.Origin) == 0 {
				con.err.Linef("An editor in a web page also needs --origin with that page's address.")
			}
		},
	}, nil
}
