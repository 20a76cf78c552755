package main

import (
	"errors"
	"fmt"
	"uuid"

	"github.com/lanyard-sso/lanyard/client/assets"
	"github.com/lanyard-sso/lanyard/client/device"
	"github.com/lanyard-sso/lanyard/client/docfile"
	"github.com/lanyard-sso/lanyard/crdt"
	"github.com/lanyard-sso/lanyard/internal/jsonv"
)

type docCmd struct {
	Apply     docApplyCmd     `cmd:"" help:"Apply Bento ops to a document, and print the result."`
	Merge     docMergeCmd     `cmd:"" help:"Merge two copies that Bento edited apart, and print the result."`
	Duplicate docDuplicateCmd `cmd:"" help:"Print a copy with a new id, and no room or keys."`
}

// docArgs is embedded by the commands that make a new file of the same kind from one.
type docArgs struct {
	fileArg
	Output string `short:"o" placeholder:"COPY" help:"Write the result to this new file."`
}

func (a docArgs) read(path string) (*docfile.File, error) {
	return readUnlocked(&device.Device{Password: a.password}, path)
}

// resume reads a file with the saved state in its `collab.sync`.
func (a docArgs) resume(path string) (*docfile.File, *crdt.Doc, error) {
	file, err := a.read(path)
	if err != nil {
		return nil, nil, err
	}
	doc, err := crdt.Resume(file.Document(), []byte(jsonv.Value(file.Collab()).Get("sync")))
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", path, err)
	}
	return file, doc, nil
}

func (a docArgs) print(con console, file *docfile.File, document, collab jsonv.Value) error {
	data, err := file.Render([]byte(document), []byte(collab))
	if err != nil {
		return err
	}
	if a.Output != "" {
		return writeOutput(a.Output, data)
	}
	_, err = con.out.Write(data)
	return err
}

func collabWithState(file *docfile.File, doc *crdt.Doc) jsonv.Value {
	collab := jsonv.Value(file.Collab())
	if !collab.IsObject() {
		collab = "{}"
	}
	return collab.With("sync", jsonv.Value(doc.State()))
}

type docApplyCmd struct {
	docArgs
	Ops string `arg:"" help:"A JSON array of ops, in any order."`
}

func (c docApplyCmd) Run(con console) error {
	file, doc, err := c.resume(c.File)
	if err != nil {
		return err
	}
	text, err := readText(c.Ops, maxInputBytes)
	if err != nil {
		return err
	}
	ops, err := crdt.DecodeOps([]byte(text))
	if err != nil {
		return fmt.Errorf("%s: %w", c.Ops, err)
	}
	for i := range ops {
		if name := ops[i].Name(); name == "" || name == "cmt" || name == "tbl" {
			return fmt.Errorf("%s: op %d is not one of Bento's, or has a missing, unknown or ill-typed field", c.Ops, i+1)
		}
	}
	if doc.Apply(ops); doc.HasGap() {
		return fmt.Errorf("%s: some ops follow earlier ones of their actor, which are in neither file", c.Ops)
	}
	return c.print(con, file, jsonv.Value(doc.JSON()), collabWithState(file, doc))
}

type docMergeCmd struct {
	docArgs
	Other string `arg:"" help:"Another copy of the same document."`
}

func (c docMergeCmd) Run(con console) error {
	file, doc, err := c.resume(c.File)
	if err != nil {
		return err
	}
	_, other, err := c.resume(c.Other)
	if err != nil {
		return err
	}
	ours, theirs := jsonv.Value(doc.JSON()), jsonv.Value(other.JSON())
	switch {
	case ours.Get("docId") != theirs.Get("docId"):
		return errors.New("the files are not copies of one document: their docId differs")
	case len(doc.Vector())+len(other.Vector()) == 0 && !jsonv.Equal(ours, theirs):
		return errors.New("the files differ, but neither records its edits in collab.sync: if they are in a room, run `lanyard sync` on each")
	}
	if err := doc.Merge(other); err != nil {
		return err
	}
	return c.print(con, file, withLargeAssets(doc, theirs), collabWithState(file, doc))
}

// withLargeAssets adds the other copy's large assets, of which Bento records only the removal.
func withLargeAssets(doc *crdt.Doc, other jsonv.Value) jsonv.Value {
	merged, recorded := jsonv.Value(doc.JSON()), jsonv.Value(doc.State()).Get("regs")
	for key, asset := range other.Get("assets").Members() {
		if held := merged.Get("assets"); len(asset) > assets.MaxInline && held.Get(key) == "" && recorded.Get("@doc assets."+key) == "" {
			if !held.IsObject() {
				held = "{}"
			}
			merged = merged.With("assets", held.With(key, asset))
		}
	}
	return merged
}

type docDuplicateCmd struct{ docArgs }

func (c docDuplicateCmd) Run(con console) error {
	file, err := c.read(c.File)
	if err != nil {
		return err
	}
	document := jsonv.Value(file.Document())
	for key := range document.Get("blobs").Members() {
		if document.Get("assets").Get(key) == "" {
			return fmt.Errorf("%s lacks its asset %.80q, which a copy with no room could never fetch: run `lanyard sync` first", c.File, key)
		}
	}
	return c.print(con, file, document.With("docId", jsonv.Quote(uuid.NewV4().String())).With("blobs", ""), "")
}
