package sandbox

import (
	"context"
	"io"
	"log/slog"
	"strings"
	"sync"

	"example.com/curfew/internal/cli/render"
	"example.com/curfew/shared/clock"
	"example.com/curfew/shared/deployment"
)

// logHandler prints the functions' log records with emulated timestamps and omits heartbeat records.
type logHandler struct {
	clock clock.Clock
	mu    sync.Mutex
	out   io.Writer
}

func (*logHandler) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelInfo }
func (h *logHandler) WithAttrs([]slog.Attr) slog.Handler             { return h }
func (h *logHandler) WithGroup(string) slog.Handler                  { return h }

func (h *logHandler) Handle(_ context.Context, r slog.Record) error {
	fields := []string{strings.ReplaceAll(r.Message, "\n", " ")} // An alert has one line for each target.
	for attr := range r.Attrs {
		if attr.Key == deployment.HeartbeatKey {
			return nil
		}
		fields = append(fields, attr.String())
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	render.WriteLinef(h.out, "%s  %s", h.clock.Now().Format("Mon 15:04:05 MST"), strings.Join(fields, " "))
	return nil
}
