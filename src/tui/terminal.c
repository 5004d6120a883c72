// SPDX-License-Identifier: MIT
#include "tui/terminal.h"

#define NCURSES_WIDECHAR 1
#include <curses.h>
#include <errno.h>
#include <fcntl.h>
#include <langinfo.h>
#include <linux/major.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <termios.h>
#include <unistd.h>

#include "output/sink.h"
#include "tui/rescue.h"

/* How long Esc waits to see whether it starts an arrow key. */
#define ESCAPE_DELAY_MS 25
/* A terminal can claim 65535 by 65535. */
#define MAX_SIDE 2000
/* ncurses merges presses and releases that arrive together. */
#define LEFT_CLICK \
	(BUTTON1_PRESSED | BUTTON1_CLICKED | BUTTON1_DOUBLE_CLICKED | BUTTON1_TRIPLE_CLICKED)
/* ncurses keeps no more reports than this. */
#define MAX_CLICKS 8
#define MOUSE_OFF "\033[?1006;1000l"

/*
 * ncurses would block on a stalled terminal, both in its writes and where it sets the modes. So it
 * writes to a file in memory, from which the bytes go to a sink, and the modes are set here.
 */
struct terminal {
	SCREEN *screen;
	FILE *keyboard, *output;
	struct sink *sink;
	struct termios user_modes;
	int colors;
	bool mouse;
	struct input clicks[MAX_CLICKS]; /* They are yet to be handed on, the last one first. */
	int click_count;
	struct canvas shown; /* what ncurses has; its size is 0 if that is not known */
	enum theme theme;
	short pairs[INK_COUNT][PAPER_COUNT][SHADES + 1]; /* of that theme; -1 until first used */
};

static const char *capability(const char *name)
{
	return tigetstr(name) ?: "";
}

static void arm_rescue(const struct terminal *terminal)
{
	char sequence[256];

	snprintf(sequence, sizeof(sequence), "%s%s%s%s%s",
		 terminal->mouse && *capability("kmous") ? MOUSE_OFF : "", capability("sgr0"),
		 capability("cnorm"), capability("rmkx"), capability("rmcup"));
	/* Delays such as "$<2>" are for tputs(), which a signal handler cannot call. */
	for (char *delay, *end; (delay = strstr(sequence, "$<")) && (end = strchr(delay, '>'));)
		memmove(delay, end + 1, strlen(end));
	rescue_arm(sequence);
}

static void fit_to_window(void)
{
	struct winsize size;

	if (!ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) && size.ws_row && size.ws_col &&
	    resize_term(int_min(size.ws_row, MAX_SIDE), int_min(size.ws_col, MAX_SIDE)) == ERR)
		out_of_memory();
	clearok(curscr, TRUE);
}

static void send_output(struct terminal *terminal)
{
	int fd = fileno(terminal->output);
	off_t size = lseek(fd, 0, SEEK_CUR);

	if (size <= 0)
		return;
	char *bytes = xreallocarray(NULL, size, 1);

	size = pread(fd, bytes, size, 0);
	lseek(fd, 0, SEEK_SET);
	sink_add(terminal->sink, (struct buffer){ .bytes = bytes, .size = size > 0 ? size : 0 });
}

/* These are the modes that cbreak() and noecho() would set. */
static void set_modes(const struct terminal *terminal)
{
	struct termios modes = terminal->user_modes;

	modes.c_lflag = (modes.c_lflag & ~(ICANON | ECHO | ECHONL)) | ISIG;
	modes.c_iflag &= ~(ICRNL | INLCR | IGNCR);
	modes.c_oflag &= ~(ONLCR | TABDLY);
	modes.c_cc[VMIN] = 1;
	modes.c_cc[VTIME] = 0;
	tcsetattr(STDOUT_FILENO, TCSANOW, &modes);
}

static void take_screen(struct terminal *terminal)
{
	/* In the background this stops the process, until the terminal's modes are ours to take. */
	tcflow(STDOUT_FILENO, TCOON);
	tcgetattr(STDOUT_FILENO, &terminal->user_modes);
	arm_rescue(terminal);
	set_modes(terminal);
	refresh();
	keypad(stdscr, TRUE);
}

static void leave_screen(struct terminal *terminal)
{
	endwin();
	send_output(terminal);
	rescue_resume_output();
	/* A slow terminal gets all that it needs, but a stalled one must not keep the program. */
	while (!sink_flush(terminal->sink, NS_PER_SECOND) && !sink_is_stalled(terminal->sink))
		;
	tcsetattr(STDOUT_FILENO, TCSANOW, &terminal->user_modes);
	rescue_disarm();
}

static bool open_screen(struct terminal *terminal)
{
	int fd = memfd_create("screen", MFD_CLOEXEC);

	if (fd < 0 || !(terminal->output = fdopen(fd, "w"))) {
		log_message("cannot draw on the terminal: %s", strerror(errno));
		return false;
	}
	/* ncurses leaves SIGTSTP alone if it finds it ignored. The monitor's loop reads it. */
	sighandler_t before = signal(SIGTSTP, SIG_IGN);

	errno = 0;
	terminal->screen = newterm(NULL, terminal->output, terminal->keyboard ?: stdin);
	if (!terminal->screen && errno == ENOMEM)
		out_of_memory();
	signal(SIGTSTP, before);
	if (terminal->screen)
		endwin();
	lseek(fd, 0, SEEK_SET);
	if (terminal->screen && *capability("cup"))
		return true;
	log_message("cannot draw on a terminal of type '%s': set TERM, or use --once",
		    getenv("TERM") ?: "");
	return false;
}

static void free_terminal(struct terminal *terminal)
{
	if (terminal->screen)
		delscreen(terminal->screen);
	if (terminal->keyboard && terminal->keyboard != stdin)
		fclose(terminal->keyboard);
	if (terminal->output)
		fclose(terminal->output);
	canvas_free(&terminal->shown);
	free(terminal);
}

/*
 * A pseudo-terminal is opened anew, since the shell shares the flags of standard output. A console
 * draws within the write, perhaps on a GPU that hangs, whatever its flags say.
 */
static struct sink *open_sink(void)
{
	struct stat output;
	bool is_pseudo =
		!fstat(STDOUT_FILENO, &output) && major(output.st_rdev) == UNIX98_PTY_SLAVE_MAJOR;
	int fd = is_pseudo ? open("/proc/self/fd/1", O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)
			   : -1;

	return sink_open((struct sink_config){
		.fd = fd < 0 ? STDOUT_FILENO : fd, .full_bytes = 1, .never_blocks = fd >= 0 });
}

struct terminal *terminal_open(bool mouse)
{
	struct terminal *terminal = xcalloc(1, sizeof(*terminal));
	const char *no_color = getenv("NO_COLOR");

	terminal->mouse = mouse;
	terminal->keyboard = isatty(STDIN_FILENO) ? stdin : fopen("/dev/tty", "re");
	if (!sinks_start() || !open_screen(terminal)) {
		free_terminal(terminal);
		return NULL;
	}
	terminal->sink = open_sink();
	take_screen(terminal);
	if (!(no_color && *no_color) && has_colors() && start_color() == OK) {
		use_default_colors();
		/* Direct-colour terminals read a number above 7 as red, green and blue. */
		terminal->colors = COLORS > 256 ? 8 : COLORS;
	}
	cbreak();
	noecho();
	curs_set(0);
	leaveok(stdscr, TRUE);
	nodelay(stdscr, TRUE);
	typeahead(-1);
	set_escdelay(ESCAPE_DELAY_MS);
	mouseinterval(0);
	/* After an event that is not in the mask, ncurses blocks for more input, nodelay or not. */
	if (mouse)
		mousemask(ALL_MOUSE_EVENTS | REPORT_MOUSE_POSITION, NULL);
	fit_to_window();
	return terminal;
}

void terminal_close(struct terminal *terminal)
{
	leave_screen(terminal);
	sink_close(terminal->sink, 0);
	free_terminal(terminal);
}

int terminal_fd(const struct terminal *terminal)
{
	return terminal->keyboard ? fileno(terminal->keyboard) : -1;
}

bool terminal_is_one_device(const struct terminal *terminal)
{
	struct stat keyboard, screen;

	return !fstat(terminal_fd(terminal), &keyboard) && !fstat(STDOUT_FILENO, &screen) &&
	       keyboard.st_dev == screen.st_dev && keyboard.st_ino == screen.st_ino;
}

bool terminal_hung_up(const struct terminal *terminal)
{
	struct pollfd fds[] = { { .fd = terminal_fd(terminal) }, { .fd = STDOUT_FILENO } };

	return poll(fds, ARRAY_SIZE(fds), 0) > 0;
}

/* Reports that arrive together come as one key, and the newest is given first. */
static void read_mouse(struct terminal *terminal)
{
	for (MEVENT event; terminal->click_count < MAX_CLICKS && getmouse(&event) == OK;) {
		int key = event.bstate & LEFT_CLICK	   ? INPUT_CLICK
			  : event.bstate & BUTTON4_PRESSED ? INPUT_WHEEL_UP
			  : event.bstate & BUTTON5_PRESSED ? INPUT_WHEEL_DOWN
							   : 0;

		if (key)
			terminal->clicks[terminal->click_count++] =
				(struct input){ key, event.x, event.y };
	}
}

static struct input read_special(wint_t code)
{
	static const struct {
		wint_t code;
		int key;
	} keys[] = {
		{ KEY_UP, INPUT_UP },	      { KEY_DOWN, INPUT_DOWN },
		{ KEY_LEFT, INPUT_LEFT },     { KEY_RIGHT, INPUT_RIGHT },
		{ KEY_PPAGE, INPUT_PAGE_UP }, { KEY_NPAGE, INPUT_PAGE_DOWN },
		{ KEY_HOME, INPUT_HOME },     { KEY_END, INPUT_END },
		{ KEY_BTAB, INPUT_BACK_TAB }, { KEY_F(1), INPUT_F1 },
		{ KEY_ENTER, INPUT_ENTER },   { KEY_BACKSPACE, INPUT_BACKSPACE },
	};

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		if (keys[i].code == code)
			return (struct input){ .key = keys[i].key };
	return (struct input){ 0 };
}

/*
 * After an escape. A sequence that terminfo does not list must not act as the letters in it, and
 * plain arrows and the like are worth knowing whatever TERM says.
 */
static int read_after_escape(void)
{
	static const char finals[] = "ABCDHFZ";
	static const int keys[] = { INPUT_UP,	INPUT_DOWN, INPUT_RIGHT,   INPUT_LEFT,
				    INPUT_HOME, INPUT_END,  INPUT_BACK_TAB };
	int byte = getch();

	if (byte != '[' && byte != 'O') {
		if (byte != ERR)
			ungetch(byte);
		return INPUT_ESCAPE;
	}
	do
		byte = getch();
	while (byte >= ' ' && byte < '@');
	const char *final = byte > 0 && byte <= '~' ? strchr(finals, byte) : NULL;

	return final ? keys[final - finals] : 0;
}

bool terminal_read(struct terminal *terminal, struct input *input)
{
	*input = (struct input){ 0 };
	while (terminal->keyboard && !input->key) {
		if (terminal->click_count) {
			*input = terminal->clicks[--terminal->click_count];
			break;
		}
		wint_t code;
		int kind = get_wch(&code);

		if (kind == ERR)
			return false;
		if (kind == KEY_CODE_YES && code == KEY_MOUSE)
			read_mouse(terminal);
		else if (kind == KEY_CODE_YES)
			*input = read_special(code);
		else if (code == INPUT_ESCAPE)
			input->key = read_after_escape();
		else
			input->key = code == '\b' ? INPUT_BACKSPACE : (int)code;
	}
	return input->key;
}

void terminal_prepare(struct canvas *canvas)
{
	/* The fonts of the Linux console lack most of what is drawn. */
	canvas->unicode =
		!strcmp(nl_langinfo(CODESET), "UTF-8") && strcmp(termname(), "linux") != 0;
	canvas_reset(canvas, COLS, LINES);
}

static int pair_of(struct terminal *terminal, struct style style, struct terminal_style look)
{
	short *pair = &terminal->pairs[style.ink][style.paper][style.shade];

	if (*pair < 0)
		*pair = terminal->colors ? int_max(alloc_pair(look.foreground, look.background), 0)
					 : 0;
	return *pair;
}

static void show_cell(struct terminal *terminal, const struct cell *cell, int x, int y)
{
	struct terminal_style look = theme_look(terminal->theme, terminal->colors, cell->style);
	wchar_t text[] = { cell->character, cell->accent, 0 };
	cchar_t glyph;

	setcchar(&glyph, text,
		 (look.bold ? A_BOLD : 0) | (look.dim ? A_DIM : 0) |
			 (look.underline ? A_UNDERLINE : 0) | (look.reverse ? A_REVERSE : 0),
		 pair_of(terminal, cell->style, look), NULL);
	mvadd_wch(y, x, &glyph);
}

static bool same_cells(const struct cell *left, const struct cell *right, int count)
{
	return !memcmp(left, right, count * sizeof(*left));
}

static bool has_wide_character(const struct cell *cells, int width)
{
	while (width && cells[width - 1].character)
		width--;
	return width;
}

/* Handing a cell to ncurses costs several times as much as drawing it. False if none changed. */
static bool show_line(struct terminal *terminal, const struct cell *cells, int y, bool whole)
{
	int width = terminal->shown.width;
	struct cell *shown = &terminal->shown.cells[(size_t)y * width];

	if (!whole && same_cells(cells, shown, width))
		return false;
	/* To write over half of a wide character would spoil the other half. */
	if (whole || has_wide_character(shown, width)) {
		move(y, 0);
		clrtoeol();
		whole = true;
	}
	for (int x = 0; x < width; x++) {
		if (!whole && same_cells(&cells[x], &shown[x], 1))
			continue;
		shown[x] = cells[x];
		if (cells[x].character)
			show_cell(terminal, &cells[x], x, y);
	}
	return true;
}

void terminal_show(struct terminal *terminal, const struct canvas *canvas, enum theme theme)
{
	bool whole = terminal->shown.width != canvas->width ||
		     terminal->shown.height != canvas->height || terminal->theme != theme;

	if (whole) {
		canvas_reset(&terminal->shown, canvas->width, canvas->height);
		memset(terminal->pairs, -1, sizeof(terminal->pairs));
	}
	terminal->theme = theme;
	bool has_changed = is_cleared(curscr);

	for (int y = 0; y < canvas->height; y++)
		has_changed |=
			show_line(terminal, &canvas->cells[(size_t)y * canvas->width], y, whole);
	if (has_changed)
		refresh();
	send_output(terminal);
}

bool terminal_is_busy(struct terminal *terminal)
{
	return sink_is_full(terminal->sink);
}

void terminal_forget_screen(void)
{
	clearok(curscr, TRUE);
}

static void suspend(struct terminal *terminal)
{
	sigset_t stop;

	leave_screen(terminal);
	sigemptyset(&stop);
	sigaddset(&stop, SIGTSTP);
	raise(SIGTSTP);
	pthread_sigmask(SIG_UNBLOCK, &stop, NULL);
	pthread_sigmask(SIG_BLOCK, &stop, NULL);
	take_screen(terminal);
}

void terminal_signal(struct terminal *terminal, int number)
{
	if (number == SIGTSTP)
		suspend(terminal);
	/* SIGSTOP gives no warning, and the shell may have changed the modes since. */
	if (number == SIGCONT)
		set_modes(terminal);
	terminal->shown.width = 0;
	fit_to_window();
}
