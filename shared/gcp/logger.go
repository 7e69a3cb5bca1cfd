package gcp

import (
	"io"
	"log/slog"
)

// NewLogger returns a logger that writes to w.
func NewLogger(w io.Writer) *slog.Logger {
	return slog.New(slog.NewJSONHandler(w, &slog.HandlerOptions{ReplaceAttr: renameForCloudLogging}))
}

func renameForCloudLogging(groups []string, a slog.Attr) slog.Attr {
	switch {
	case len(groups) > 0:
	case a.Key == slog.MessageKey:
		a.Key = "message"
	case a.Key == slog.LevelKey && a.Value.Any() == slog.LevelWarn:
		a = slog.String("severity", "WARNING")
	case a.Key == slog.LevelKey:
		a.Key = "severity"
	}
	return a
}
