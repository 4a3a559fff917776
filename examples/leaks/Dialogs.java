import java.util.ArrayList;
import java.util.List;

/** Each dialog listens to the theme, and none stops listening when it closes. */
public class Dialogs {
    static class Theme {
        final List<Runnable> listeners = new ArrayList<>();
    }

    static class Dialog {
        final int[] pixels = new int[4000];

        Dialog(Theme theme) {
            theme.listeners.add(this::repaint);
        }

        void repaint() {
            pixels[0]++;
        }
    }

    public static void main(String[] args) {
        Theme theme = new Theme();
        while (true) {
            new Dialog(theme).repaint();
        }
    }
}
