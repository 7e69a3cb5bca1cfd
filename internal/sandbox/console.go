package sandbox

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"example.com/curfew/internal/emulator"
	"example.com/curfew/shared/notify"
)

// Console serves the console on a loopback port, behind an emulated IAP. It adds a toolbar
// to each page, with example users, the emulator's clock and the chat messages.
type Console struct {
	URL      string
	chat     *Chat
	listener net.Listener
}

// ListenConsole opens the port, or a free one if port is 0. It precedes [Deploy], which needs
// [Console.GetNotifySettings]. The caller must call [Console.Serve] and then [Console.Close].
func ListenConsole(ctx context.Context, cloud *emulator.Emulator, port uint16) (*Console, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", fmt.Sprintf("127.0.0.1:%d", port))
	if err != nil {
		return nil, fmt.Errorf("opening the console's port: %w", err)
	}
	return &Console{"http://" + listener.Addr().String(), NewChat(cloud), listener}, nil
}

// GetNotifySettings returns the settings with which warnings appear on the toolbar's chat page.
func (c *Console) GetNotifySettings() *notify.Settings { return c.chat.GetNotifySettings(c.URL) }

// Serve adds the console to d, and handles requests until ctx is done.
func (c *Console) Serve(ctx context.Context, d *Deployment) error {
	proxy, err := newConsoleProxy(ctx, d, c.chat)
	if err != nil {
		return err
	}
	server := &http.Server{Handler: proxy, ReadHeaderTimeout: time.Minute}
	defer context.AfterFunc(ctx, func() { server.Close() })()
	if err := server.Serve(c.listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// Close closes the port.
func (c *Console) Close() { c.listener.Close() }
