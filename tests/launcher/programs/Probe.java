import java.util.Set;
import javax.annotation.processing.AbstractProcessor;
import javax.annotation.processing.RoundEnvironment;
import javax.annotation.processing.SupportedAnnotationTypes;
import javax.lang.model.element.TypeElement;

/** Runs {@link Mapped} inside javac. */
@SupportedAnnotationTypes("*")
public class Probe extends AbstractProcessor {
    @Override
    public boolean process(Set<? extends TypeElement> annotations, RoundEnvironment round) {
        try {
            if (round.processingOver()) {
                Mapped.main(new String[] {"with a child"});
            }
            return false;
        } catch (Exception e) {
            throw new IllegalStateException(e);
        }
    }
}
