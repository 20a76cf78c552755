package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
)

// pointsDeck has a title and five paragraphs on each slide.
func pointsDeck(count int) string {
	var slides []string
	for s := range count {
		elements := []string{fmt.Sprintf(`{"id":"title","type":"text","x":80,"y":50,"w":1100,"h":90,"fontSize":48,"html":"Slide %d"}`, s)}
		for p := range 5 {
			elements = append(elements, fmt.Sprintf(`{"id":"p%d","type":"text","x":80,"y":%d,"w":1100,"h":90,"fontSize":26,"color":"#1a1f2b","html":"%s"}`,
				p, 170+100*p, strings.Repeat(fmt.Sprintf("Point <b>%d.%d</b> of the plan. ", s, p), 4)))
		}
		slides = append(slides, fmt.Sprintf(`{"id":"s%d","elements":[%s]}`, s, strings.Join(elements, ",")))
	}
	return `{"format":"bento/slides","version":1,"docId":"large","title":"Large","slides":[` + strings.Join(slides, ",") + `]}`
}

func percentile(of []float64, p int) float64 {
	return slices.Sorted(slices.Values(of))[(len(of)-1)*p/100]
}

// BenchmarkRoomPage reports milliseconds: from a key going down in one browser to the text
// changing in another, and from the start of a navigation to the first slide's text. `new`
// opens a room that the browser has never held, with all those keystrokes in its log.
func BenchmarkRoomPage(b *testing.B) {
	for _, slides := range []int{100, 1000} {
		b.Run(fmt.Sprint(slides, " slides"), func(b *testing.B) { benchmarkRoomPage(b, slides) })
	}
}

func benchmarkRoomPage(b *testing.B, slides int) {
	const keystrokes, opens = 300, 7
	o := newWebOrg(b, nil)
	f := file{o.login(ada), "large.json"}
	f.save(pointsDeck(slides))
	f.run("room", "create", f.name).exits(0)
	f.grant("--everyone", "--role", "writer")
	link, _ := o.linkTo(f)
	writer, reader := launch(b, ada).enter(link), launch(b, ben).enter(link)
	const now = `performance.timeOrigin + performance.now()`

	for b.Loop() {
		writer.caretAtEnd("title")
		reader.until(`stage.querySelector('[data-lock]')`)
		writer.run(`window.times = []; box('title').addEventListener('keydown', () => times.push(` + now + `))`)
		reader.run(`window.times = []; const start = box('title').textContent.length
			new MutationObserver(() => { while (times.length < box('title').textContent.length - start) times.push(` + now + `) }).observe(box('title'), {childList: true})`)
		writer.typeSlowly(strings.Repeat("word ", keystrokes/5), 100*time.Millisecond)
		reader.until(`times.length === %s`, keystrokes)
		sent, delays := answer[[]float64](writer, `return times`), answer[[]float64](reader, `return times`)
		for i := range delays {
			delays[i] -= sent[i]
		}
		b.ReportMetric(percentile(delays, 50), "keystroke-p50-ms")
		b.ReportMetric(percentile(delays, 95), "keystroke-p95-ms")

		for _, kind := range []string{"held", "new"} {
			var times []float64
			for range opens {
				if kind == "new" {
					reader.run(`for (const {name} of await indexedDB.databases()) {
						if (name !== 'lanyard v1') await new Promise(done => indexedDB.deleteDatabase(name).onsuccess = done) }`)
				}
				reader.visit(link)
				times = append(times, answer[float64](reader, `while (!$('.stage iframe')?.contentDocument.querySelector('.text')) await new Promise(requestAnimationFrame)
					return performance.now()`))
			}
			b.ReportMetric(percentile(times, 50), "open-"+kind+"-p50-ms")
			b.ReportMetric(percentile(times, 100), "open-"+kind+"-max-ms")
		}
	}
	b.ReportMetric(0, "ns/op")
}
