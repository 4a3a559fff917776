import java.io.File;
import org.graalvm.visualvm.lib.jfluid.heap.*;

/** Prints what VisualVM's reader makes of a dump of the program Stuck. */
public class ReadDump {
    public static void main(String[] args) throws Exception {
        Heap heap = HeapFactory.createHeap(new File(args[0]));
        JavaClass rows = heap.getJavaClassByName("Stuck$Row");
        Instance list = (Instance) heap.getJavaClassByName("Stuck").getValueOfStaticField("ROWS");
        Instance row = ((ObjectArrayInstance) list.getValueOfField("elementData")).getValues().get(777);
        PrimitiveArrayInstance cells = (PrimitiveArrayInstance) row.getValueOfField("cells");
        System.out.println(rows.getInstancesCount() + " rows of " + rows.getClassLoader().getJavaClass().getName());
        System.out.println(row.getValueOfField("number") + " " + row.getValueOfField("half") + " " + cells.getValues().get(124));
        System.out.println("rooted " + (cells.getNearestGCRootPointer() != null) + ", retains " + (list.getRetainedSize() >> 20) + " MB");
        for (GCRoot root : heap.getGCRoots()) {
            if (root instanceof JavaFrameGCRoot local && local.getFrameNumber() >= 0) {
                StackTraceElement frame = local.getThreadGCRoot().getStackTrace()[local.getFrameNumber()];
                System.out.println(frame.getClassName() + "." + frame.getMethodName() + " holds " + root.getInstance().getJavaClass().getName());
            }
        }
    }
}
