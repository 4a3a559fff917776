// Hears of a collection from the collector's bean, and finds the same one in the log.
// options: -Xms64m -Xmx64m -Xlog:gc:file=gc.log
// digest: grep -o 'Pause Full (System.gc())' gc.log
// stress: never

import com.sun.management.GarbageCollectionNotificationInfo;
import java.lang.management.GarbageCollectorMXBean;
import java.lang.management.ManagementFactory;
import java.util.concurrent.LinkedBlockingQueue;
import javax.management.NotificationEmitter;
import javax.management.openmbean.CompositeData;

public class Watching {
    public static void main(String[] args) throws InterruptedException {
        var heard = new LinkedBlockingQueue<Object>();
        for (GarbageCollectorMXBean collector : ManagementFactory.getGarbageCollectorMXBeans()) {
            System.out.println("collector " + collector.getName());
            ((NotificationEmitter) collector).addNotificationListener((it, none) -> heard.add(it.getUserData()), null, null);
        }
        System.gc();
        var info = GarbageCollectionNotificationInfo.from((CompositeData) heard.take());
        System.out.println(info.getGcName() + ": " + info.getGcAction() + ", caused by " + info.getGcCause());
    }
}
