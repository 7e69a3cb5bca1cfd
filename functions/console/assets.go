package console

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"fmt"
	"html/template"
	"net/http"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"example.com/curfew/shared/format"
	"example.com/curfew/shared/report"
)

var (
	//go:embed templates/*.html
	templateFiles embed.FS
	//go:embed static/console.css
	stylesheet string
	//go:embed static/console.js
	script string
)

const icon = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 16 16"><path fill="#6f75dd" d="M6.5 1a7 7 0 1 0 8.5 8.5A6 6 0 0 1 6.5 1z"/></svg>`

// assets are the parsed templates and the static files.
type assets struct {
	templates *template.Template
	files     map[string]string
	version   string // a hash of files, so that browsers can cache them
}

func loadAssets() (*assets, error) {
	templates, err := template.New("").Funcs(template.FuncMap{
		"escape": format.EscapeControlChars, "escapeLines": format.EscapeMultiline, "capitalize": capitalize,
		"formatCount": report.Formatter{}.FormatCount, "formatInteger": report.FormatInteger,
		"getTargetURL": getTargetURL, "getName": getShortName, "getParent": getParentName,
	}).ParseFS(templateFiles, "templates/*.html")
	files := map[string]string{"console.css": report.ThemeCSS + stylesheet, "console.js": script, "icon.svg": icon}
	hash := sha256.Sum256(fmt.Append(nil, files))
	return &assets{templates, files, fmt.Sprintf("%.6x", hash[:])}, err
}

func (a *assets) serveFile(w http.ResponseWriter, r *http.Request) {
	content, exists := a.files[r.PathValue("name")]
	if !exists {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Cache-Control", "private, max-age=86400")
	http.ServeContent(w, r, r.PathValue("name"), time.Time{}, strings.NewReader(content))
}

// writePage renders the whole page first, so that a template error does not leave a partial response.
func (a *assets) writePage(w http.ResponseWriter, code int, name string, data any) error {
	var page bytes.Buffer
	if err := a.templates.ExecuteTemplate(&page, name+".html", data); err != nil {
		return err
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(code)
	_, _ = page.WriteTo(w) // fails only if the client has disconnected
	return nil
}

// capitalize leaves a text unchanged if it starts with a name, such as an email address or a target.
func capitalize(text string) string {
	firstWord, _, _ := strings.Cut(text, " ")
	if text == "" || strings.ContainsAny(firstWord, "@/-_") {
		return text
	}
	first, size := utf8.DecodeRuneInString(text)
	return string(unicode.ToUpper(first)) + text[size:]
}
